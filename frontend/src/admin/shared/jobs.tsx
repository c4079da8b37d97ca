import { Badge, Group, Progress, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { client, type Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { ErrorAlert } from "@/components/states";
import { ActionButton, ROW } from "./actions";
import { Card, Hint } from "./Card";
import { isUnderWay, useProjectParams } from "./queries";
import { JOB_STATES } from "./words";

type Job = Omit<Schemas["ListedJob"], "dry_run">;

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
        {/* The role is on the track, because the filled part has no width at 0%. */}
        <Progress.Root role="progressbar" aria-label={text} aria-valuenow={Math.round(share * 100)}>
          <Progress.Section value={share * 100} withAria={false} />
        </Progress.Root>
      </Stack>
      {action}
    </Group>
  );
}

export function JobProgress({ job }: { job: Schemas["JobStatus"] }) {
  const waiting = job.needs_gpu ? "Waiting for a worker with a GPU" : "Waiting for a worker";
  const text = job.state === "queued" ? waiting : job.stage || "Starting";
  return <ProgressBar text={text} share={job.progress} />;
}

/** Cancels a job that is under way, or runs one again that failed or was cancelled. */
export function JobAction({ job }: { job: Job }) {
  const params = { path: { ...useProjectParams().path, job_id: job.id } };
  const underWay = isUnderWay(job);
  // Deleting has to finish. Rounds and the sealed score are run again from their own screens.
  const offered = underWay
    ? job.kind !== "erase" && job.kind !== "clean-up"
    : job.state !== "done" && job.kind !== "round" && job.kind !== "sealed-score";
  return (
    offered && (
      <ActionButton
        {...ROW}
        send={() =>
          client.POST(`/api/v1/projects/{name}/jobs/{job_id}/${underWay ? "cancel" : "retry"}`, {
            params,
          })
        }
      >
        {underWay ? "Cancel" : "Try again"}
      </ActionButton>
    )
  );
}

interface UnfinishedJobProps {
  job: Job;
  /** Its title while it runs. */
  working: string;
  /** Its title once it has failed or been cancelled. */
  stopped: string;
}

export function UnfinishedJob({ job, working, stopped }: UnfinishedJobProps) {
  const underWay = isUnderWay(job);
  return (
    <Card title={underWay ? working : stopped} actions={<JobAction job={job} />}>
      {underWay && <JobProgress job={job} />}
      {job.state === "cancelled" && <Hint>It was cancelled.</Hint>}
      <ErrorAlert error={job.error} />
    </Card>
  );
}
