import { Button } from "@mantine/core";
import { api } from "@/api/client";
import { ErrorAlert, notifyError } from "@/components/states";
import { Card, Hint } from "../shared/Card";
import { JobProgress } from "../shared/jobs";
import { isUnderWay, refresh, useProjectParams, useRounds } from "../shared/queries";

/** The last round while it runs, and after it has failed or been cancelled. */
export function UnfinishedRound({ quietForGoal }: { quietForGoal?: boolean }) {
  const { path } = useProjectParams();
  const round = useRounds().data?.at(-1);
  const outcome = { onSettled: refresh, onError: notifyError };
  const cancel = api.useMutation("post", "/api/v1/projects/{name}/rounds/{number}/cancel", outcome);
  const retry = api.useMutation("post", "/api/v1/projects/{name}/rounds/{number}/retry", outcome);
  if (!round || round.state === "done" || (quietForGoal && round.by_goal)) return null;

  const underWay = isUnderWay(round);
  const action = underWay ? cancel : retry;
  const status = underWay ? "is under way" : round.state === "failed" ? "failed" : "was cancelled";
  return (
    <Card
      title={`Round ${round.number} ${status}`}
      actions={
        <Button
          variant="default"
          size="xs"
          loading={action.isPending}
          onClick={() => action.mutate({ params: { path: { ...path, number: round.number } } })}
        >
          {underWay ? "Cancel the round" : "Try it again"}
        </Button>
      }
    >
      <ErrorAlert error={round.error} />
      {underWay ? (
        <JobProgress job={round} />
      ) : (
        <Hint>It changed no label and queued nothing.</Hint>
      )}
    </Card>
  );
}
