import { Badge, Group, Progress, Stack, Text } from "@mantine/core";
import type { Schemas } from "@/api/client";
import { formatPercent, sentenceCase } from "@/components/format";
import { JOB_STATES } from "./words";

const COLOURS = { queued: "gray", running: "brand", done: "green", failed: "red", cancelled: "gray" };

export function JobBadge({ state }: { state: Schemas["JobState"] }) {
  return <Badge color={COLOURS[state]}>{JOB_STATES[state]}</Badge>;
}

export function ProgressBar({ text, share }: { text: string; share: number }) {
  return (
    <Stack gap={4}>
      <Group justify="space-between" wrap="nowrap">
        <Text size="sm">{text}</Text>
        <Text size="sm" c="dimmed">
          {formatPercent(share)}
        </Text>
      </Group>
      <Progress value={share * 100} aria-label={text} />
    </Stack>
  );
}

export function JobProgress({ job }: { job: Schemas["JobStatus"] }) {
  const text = job.state === "queued" ? "Waiting for a worker" : job.stage || "Starting";
  return <ProgressBar text={sentenceCase(text.charAt(0)) + text.slice(1)} share={job.progress} />;
}
