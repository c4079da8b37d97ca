import { Button, Group, Text } from "@mantine/core";
import { IconArrowBackUp } from "@tabler/icons-react";
import { useKeys } from "@/keys/useKeys";
import { type Letter, standing } from "@/outbox/Outbox";
import { useOutbox, useProject } from "@/shell/context";
import { useStore } from "@/store";
import type { Queue } from "./useQueue";

/** This project's latest answer that still stands and that the screen can take back. */
export function useLastLetter(accept: (letter: Letter) => boolean): Letter | undefined {
  const { name } = useProject();
  const letters = useStore(useOutbox().letters);
  return standing(letters).findLast((letter) => letter.project === name && accept(letter));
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
