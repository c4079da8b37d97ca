import { Button, Group, Text } from "@mantine/core";
import { IconArrowBackUp } from "@tabler/icons-react";
import { useKeys } from "@/keys/useKeys";
import { type Letter, lastToUndo } from "@/outbox/Outbox";
import { useOutbox, useProject } from "@/shell/context";
import { useStore } from "@/store";
import type { Queue } from "./useQueue";

/** The last thing sent in this project, if the screen can take it back. Never an earlier one. */
export function useLastLetter(accept: (letter: Letter) => boolean): Letter | undefined {
  const { name } = useProject();
  const letters = useStore(useOutbox().letters);
  const last = lastToUndo(letters.filter((letter) => letter.project === name));
  return last && accept(last) ? last : undefined;
}

/** Withdraws a reading, and brings its slide back. */
export function useUndo(queue: Queue) {
  const outbox = useOutbox();
  return ({ project, assignment, kind, summary }: Letter) => {
    if (kind === "verdict") return;
    const body = { outcome: "withdrawn" } as const;
    outbox.post({ project, assignment, kind, body, summary: `Undo ${summary}` });
    queue.goBackTo(assignment);
  };
}

interface LastAnswerProps {
  letter: Letter;
  action: string;
  onTakeBack: () => void;
}

export function LastAnswer({ letter, action, onTakeBack }: LastAnswerProps) {
  useKeys("Finish", [{ keys: ["Ctrl+z"], does: `${action} the last answer`, run: onTakeBack }]);
  return (
    <Group gap={4} wrap="nowrap">
      <Text size="xs" c="dimmed" truncate role="status">
        {letter.receipt ? "Saved" : "Sending"}: <b>{letter.summary}</b>
      </Text>
      <Button
        variant="subtle"
        size="compact-xs"
        flex="none"
        leftSection={<IconArrowBackUp size={14} />}
        styles={{ section: { marginRight: 4 } }}
        onClick={onTakeBack}
      >
        {action}
      </Button>
    </Group>
  );
}
