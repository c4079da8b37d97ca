import { Paper, Stack, Text } from "@mantine/core";
import { api, client, type Schemas } from "@/api/client";
import { messageOf } from "@/api/errors";
import { counted } from "@/components/format";
import { ErrorAlert } from "@/components/states";
import { ActionButton } from "./actions";
import { Warning } from "./Card";
import { ProgressBar } from "./jobs";
import { pollEvery, slideCount, useOverview, useProjectParams, useSettings } from "./queries";
import { UnusableGpu } from "./workers";

/** What may hold a project up: no server, no worker, or slides that are not encoded yet. */
export function WorkStatus() {
  const { data: overview, error } = useOverview();
  if (!overview) return null;
  if (error) return <ErrorAlert error={`This page may be out of date. ${messageOf(error)}`} />;
  return (
    <>
      {overview.live_workers === 0 && (
        <Warning title="No worker is running">
          Imports and rounds wait until one is. If this lasts more than a minute, ask whoever runs
          the server to start one.
        </Warning>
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
  return (
    <Paper p="md">
      <ProgressBar
        text={`Checking and encoding: ${counted(waiting, "slide")} to go`}
        share={1 - waiting / slideCount(overview)}
        action={
          <ActionButton
            send={() => client.POST("/api/v1/projects/{name}/encoding/cancel", { params })}
          >
            Stop
          </ActionButton>
        }
      />
    </Paper>
  );
}

function EncodingStopped({ waiting }: { waiting: number }) {
  const params = useProjectParams();
  const lastJob = api.useQuery(
    "get",
    "/api/v1/projects/{name}/jobs",
    { params: { ...params, query: { kind: "encode", limit: 1 } } },
    { refetchInterval: pollEvery(false) },
  ).data?.items[0];
  return (
    <Warning title={`Encoding stopped with ${counted(waiting, "slide")} to go`}>
      <Stack gap="xs" align="start">
        {lastJob?.error && <Text size="sm">{lastJob.error}</Text>}
        <EncodeButton>Resume encoding</EncodeButton>
      </Stack>
    </Warning>
  );
}

/** Encodes whatever needs it, with the present settings. */
export function EncodeButton({ children }: { children: string }) {
  const params = useProjectParams();
  const body = useSettings().data?.encoding;
  return (
    body && (
      <ActionButton send={() => client.PUT("/api/v1/projects/{name}/encoding", { params, body })}>
        {children}
      </ActionButton>
    )
  );
}
