import { Alert, Button, Group, Text } from "@mantine/core";
import { IconAlertTriangle } from "@tabler/icons-react";
import { useOutbox } from "@/shell/context";
import { useStore } from "@/store";

/** An answer that the server turned down stays in sight until its author has dealt with it. */
export function Refusals() {
  const outbox = useOutbox();
  const refused = useStore(outbox.letters).filter((letter) => letter.refusal);
  return refused.map(({ id, summary, refusal }) => (
    <Alert
      key={id}
      color="red"
      radius={0}
      py={8}
      flex="none"
      icon={<IconAlertTriangle size={18} />}
    >
      <Group gap="xs">
        <Text size="sm" flex={1}>
          <b>“{summary}” was not saved.</b> {refusal}
        </Text>
        <Button size="compact-xs" variant="default" onClick={() => outbox.retry(id)}>
          Send again
        </Button>
        <Button size="compact-xs" variant="default" onClick={() => outbox.discard(id)}>
          Discard
        </Button>
      </Group>
    </Alert>
  ));
}
