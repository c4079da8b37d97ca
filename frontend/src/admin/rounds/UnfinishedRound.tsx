import { client } from "@/api/client";
import { ErrorAlert } from "@/components/states";
import { ActionButton } from "../shared/actions";
import { Card, Hint } from "../shared/Card";
import { JobProgress } from "../shared/jobs";
import { isUnderWay, useProjectParams, useRounds } from "../shared/queries";

/** The last round while it runs, and after it has failed or been cancelled. */
export function UnfinishedRound({ quietForGoal }: { quietForGoal?: boolean }) {
  const { path } = useProjectParams();
  const round = useRounds().data?.at(-1);
  if (!round || round.state === "done" || (quietForGoal && round.by_goal)) return null;

  const underWay = isUnderWay(round);
  const params = { path: { ...path, number: round.number } };
  const action = underWay ? "cancel" : "retry";
  const status = underWay ? "is under way" : round.state === "failed" ? "failed" : "was cancelled";
  return (
    <Card
      title={`Round ${round.number} ${status}`}
      actions={
        <ActionButton
          send={() => client.POST(`/api/v1/projects/{name}/rounds/{number}/${action}`, { params })}
        >
          {underWay ? "Cancel the round" : "Try it again"}
        </ActionButton>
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
