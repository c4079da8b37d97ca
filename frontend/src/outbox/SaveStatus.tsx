import { Badge } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { IconCloudOff } from "@tabler/icons-react";
import { counted } from "@/components/format";
import { useOutbox } from "@/shell/context";
import { useStore } from "@/store";
import { isWaiting } from "./Outbox";

/** Silent while answers reach the server. */
export function SaveStatus() {
  const outbox = useOutbox();
  const waiting = useStore(outbox.letters).filter(isWaiting).length;
  const stuck = useStore(outbox.stalled) && waiting > 0;
  useWindowEvent("beforeunload", (event) => {
    if (outbox.stalled.get()) event.preventDefault();
  });
  return (
    <div role="status">
      {stuck && (
        <Badge color="orange" size="lg" fz="xs" leftSection={<IconCloudOff size={14} />}>
          {counted(waiting, "answer")} waiting to be sent
        </Badge>
      )}
    </div>
  );
}
