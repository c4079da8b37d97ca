import { Badge, Button, Group, Progress, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { ErrorAlert, notifyError } from "@/components/states";
import { Card, Hint } from "./Card";
import { isUnderWay, refresh, useProjectParams } from "./queries";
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

export function JobProgress({ job }: { job: Schemas["JobStatus"] }) {
  const text = job.state === "queued" ? "Waiting for a worker" : job.stage || "Starting";
  return <ProgressBar text={text} share={job.progress} />;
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

interface UnfinishedJobProps {
  job: Schemas["JobRow"];
  /** Its title while it runs. */
  working: string;
  /** Its title once it has failed or been cancelled. */
  stopped: string;
}

export function UnfinishedJob({ job, working, stopped }: UnfinishedJobProps) {
  if (isUnderWay(job)) {
    return (
      <Card title={working} actions={<CancelJob id={job.id} />}>
        <JobProgress job={job} />
      </Card>
    );
  }
  return (
    <Card title={stopped}>
      {job.error ? <ErrorAlert error={job.error} /> : <Hint>It was cancelled.</Hint>}
    </Card>
  );
}
