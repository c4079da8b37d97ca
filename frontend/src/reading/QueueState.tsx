import { Alert, Anchor, Button, List, Stack } from "@mantine/core";
import { IconChecks, IconCloudOff, IconHourglass } from "@tabler/icons-react";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { client, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { Empty, Loaded } from "@/components/states";
import { useOutbox, useProject } from "@/shell/context";
import { projectPath } from "@/shell/roles";
import { useStore } from "@/store";
import type { Queue } from "./useQueue";

/** Asked again whenever the lease has been, so that the two agree. */
function useStatus({ name: queue, lease }: Queue) {
  const { name } = useProject();
  return useQuery({
    queryKey: ["queue-status", name, queue, lease.dataUpdatedAt],
    async queryFn({ signal }) {
      const call = { params: { path: { name } }, signal };
      return (await client.GET(`/api/v1/projects/{name}/${queue}/status`, call)).data;
    },
    enabled: lease.data !== undefined,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
}

export function SlidesLeft({ queue }: { queue: Queue }) {
  const status = useStatus(queue).data;
  return status && `${counted(status.available, "slide")} left`;
}

export function LostLease({ queue }: { queue: Queue }) {
  if (!queue.lost) return null;
  return (
    <Alert color="yellow" radius={0} py="xs" flex="none">
      This slide has left your queue: someone else has it, or it was withdrawn. You can still
      answer, or{" "}
      <Anchor component="button" inherit underline="always" onClick={queue.moveOn}>
        go on to the next
      </Anchor>
      .
    </Alert>
  );
}

/** In place of the workstation while there is no slide to show, with the true reason. */
export function NoSlide({ queue, footer }: { queue: Queue; footer: ReactNode }) {
  const stalled = useStore(useOutbox().stalled);
  return (
    <Stack h="100%" justify="center" align="center" gap={0} pb="10dvh">
      <title>{`${queue.name === "review" ? "Review" : "Grade"} · pathal`}</title>
      <div>
        {stalled ? (
          <Empty title="Waiting for the server" icon={IconCloudOff} colour="orange">
            Your answers are safe in this browser. They are sent, and the next slide appears, as
            soon as the server can be reached.
          </Empty>
        ) : (
          <Loaded query={queue.lease}>{() => <EmptyQueue queue={queue} />}</Loaded>
        )}
      </div>
      {footer}
    </Stack>
  );
}

function EmptyQueue({ queue }: { queue: Queue }) {
  return (
    <Loaded query={useStatus(queue)}>
      {(status) => status && <Reasons queue={queue} status={status} />}
    </Loaded>
  );
}

function Reasons({ queue, status }: { queue: Queue; status: Schemas["QueueStatus"] }) {
  const { name, role } = useProject();
  const review = queue.name === "review";
  const reasons = [
    [status.available, "just queued, and on the way to you"],
    [status.with_other_readers, "with someone else, and back here if left unanswered"],
    [status.deferred_by_you, "deferred by you, and still without an answer"],
    [status.need_another_reader, `waiting for another ${review ? "reviewer" : "reader"} than you`],
  ] as const;
  const present = reasons.filter(([count]) => count > 0);

  if (present.length === 0) {
    return (
      <Empty title={review ? "Nothing to review" : "Nothing to grade"} icon={IconChecks}>
        {review
          ? "No label is flagged or disputed. New ones appear here by themselves."
          : "No slide is queued. New ones appear here by themselves."}
      </Empty>
    );
  }
  const deferred = status.deferred_by_you > 0 && (
    <Button component={Link} to={projectPath(name, "history?show=deferred")} variant="default">
      Open deferred slides
    </Button>
  );
  return (
    <Empty title="Nothing for you just now" icon={IconHourglass} action={deferred}>
      The queue is not finished.
      <List size="sm" listStyleType="none" p={0} mt="xs" spacing={4}>
        {present.map(([count, reason]) => (
          <List.Item key={reason}>
            <b>{counted(count, "slide")}</b> {reason}.
          </List.Item>
        ))}
      </List>
      {role === "admin" && !review && status.need_another_reader > 0 && (
        <p>An admin can look up the model's labels, and so never gets a goal's blind sample.</p>
      )}
    </Empty>
  );
}
