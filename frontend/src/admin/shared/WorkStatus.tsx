import { Alert, Button, Group, Paper, Stack, Text } from "@mantine/core";
import { IconAlertTriangle } from "@tabler/icons-react";
import { api, type Schemas } from "@/api/client";
import { messageOf } from "@/api/errors";
import { counted } from "@/components/format";
import { ErrorAlert, notifyError } from "@/components/states";
import { ProgressBar } from "./jobs";
import {
  pollEvery,
  refresh,
  slideCount,
  useOverview,
  useProjectParams,
  useSettings,
} from "./queries";
import { UnusableGpu } from "./workers";

/** What may hold a project up: no server, no worker, or slides that are not encoded yet. */
export function WorkStatus() {
  const { data: overview, error } = useOverview();
  if (!overview) return null;
  if (error) return <ErrorAlert error={`This page may be out of date. ${messageOf(error)}`} />;
  return (
    <>
      {overview.live_workers === 0 && (
        <Alert color="yellow" title="No worker is running" icon={<IconAlertTriangle />}>
          Imports and rounds wait until one is. If this lasts more than a minute, ask whoever runs
          the server to start one.
        </Alert>
      )}
      <UnusableGpu />
      {overview.waiting_for_encoding > 0 &&
        (overview.encoding_jobs > 0 ? (
          <Encoding overview={overview} />
        ) : (
          <EncodingStopped waiting={overview.waiting_for_encoding} />
        ))}
    </>
  );
}

function Encoding({ overview }: { overview: Schemas["Overview"] }) {
  const waiting = overview.waiting_for_encoding;
  const params = useProjectParams();
  const stop = api.useMutation("post", "/api/v1/projects/{name}/encoding/cancel", {
    onSuccess: refresh,
    onError: notifyError,
  });
  return (
    <Paper p="md">
      <ProgressBar
        text={`Checking and encoding: ${counted(waiting, "slide")} to go`}
        share={1 - waiting / slideCount(overview)}
        action={
          <Button
            variant="default"
            size="xs"
            loading={stop.isPending}
            onClick={() => stop.mutate({ params })}
          >
            Stop
          </Button>
        }
      />
    </Paper>
  );
}

function EncodingStopped({ waiting }: { waiting: number }) {
  const params = useProjectParams();
  const encoding = useSettings().data?.encoding;
  const lastJob = api.useQuery(
    "get",
    "/api/v1/projects/{name}/jobs",
    { params: { ...params, query: { kind: "encode", limit: 1 } } },
    { refetchInterval: pollEvery(false) },
  ).data?.items[0];
  const resume = api.useMutation("put", "/api/v1/projects/{name}/encoding", {
    onSuccess: refresh,
    onError: notifyError,
  });
  return (
    <Alert
      color="yellow"
      title={`Encoding stopped with ${counted(waiting, "slide")} to go`}
      icon={<IconAlertTriangle />}
    >
      <Stack gap="xs">
        {lastJob?.error && <Text size="sm">{lastJob.error}</Text>}
        {encoding && (
          <Group>
            <Button
              variant="default"
              size="xs"
              loading={resume.isPending}
              onClick={() => resume.mutate({ params, body: encoding })}
            >
              Resume encoding
            </Button>
          </Group>
        )}
      </Stack>
    </Alert>
  );
}
