import { Badge, Button, Group, Progress, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { notifyError } from "@/components/states";
import { refresh, useProjectParams } from "./queries";
import { JOB_STATES } from "./words";

const COLOURS = {
  queued: "gray",
  running: "brand",
  done: "green",
  failed: "red",
  cancelled: "gray",
};

export function JobBadge({ state }: { state: Schemas["JobState"] }) {
  return <Badge color={COLOURS[state]}>{JOB_STATES[state]}</Badge>;
}

interface ProgressBarProps {
  text: string;
  share: number;
  /** A button at its right. */
  action?: ReactNode;
}

export function ProgressBar({ text, share, action }: ProgressBarProps) {
  return (
    <Group wrap="nowrap">
      <Stack gap={4} flex={1}>
        <Group justify="space-between" wrap="nowrap">
          <Text size="sm">{text}</Text>
          <Text size="sm" c="dimmed">
            {formatPercent(share)}
          </Text>
        </Group>
        <Progress value={share * 100} aria-label={text} />
      </Stack>
      {action}
    </Group>
  );
}

export function JobProgress({ job, action }: { job: Schemas["JobStatus"]; action?: ReactNode }) {
  const text = job.state === "queued" ? "Waiting for a worker" : job.stage || "Starting";
  return <ProgressBar text={text} share={job.progress} action={action} />;
}

export function CancelJob({ id }: { id: number }) {
  const path = { ...useProjectParams().path, job_id: id };
  const cancel = api.useMutation("post", "/api/v1/projects/{name}/jobs/{job_id}/cancel", {
    onSettled: refresh,
    onError: notifyError,
  });
  return (
    <Button variant="subtle" size="compact-xs" onClick={() => cancel.mutate({ params: { path } })}>
      Cancel
    </Button>
  );
}
