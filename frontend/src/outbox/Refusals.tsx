import { Alert, Button, Group, Text } from "@mantine/core";
import { IconAlertTriangle } from "@tabler/icons-react";
import { useOutbox } from "@/shell/context";
import { useStore } from "@/store";

const BUTTON = { size: "compact-xs", variant: "default" } as const;

/** An answer that the server turned down stays in sight until its author has dealt with it. */
export function Refusals() {
  const outbox = useOutbox();
  const refused = useStore(outbox.letters).filter((letter) => letter.refusal);
  return refused.map(({ id, kind, summary, refusal, rival, hopeless }) => (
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
          <b>“{summary}” was not saved.</b>{" "}
          {rival
            ? `That slide already has ${kind === "verdict" ? "a verdict" : "your answer"}: ${rival.standing}.`
            : refusal}
        </Text>
        {!hopeless && (
          <Button {...BUTTON} onClick={() => outbox.retry(id)}>
            {rival ? `Replace it with “${summary}”` : "Send again"}
          </Button>
        )}
        <Button {...BUTTON} onClick={() => outbox.discard(id)}>
          {rival ? `Keep “${rival.standing}”` : "Discard"}
        </Button>
      </Group>
    </Alert>
  ));
}
