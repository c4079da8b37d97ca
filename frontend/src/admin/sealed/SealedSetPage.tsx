import { Checkbox, Group, Paper, Text } from "@mantine/core";
import { IconLock, IconLockOpen } from "@tabler/icons-react";
import { useState } from "react";
import { api, client, type Schemas } from "@/api/client";
import { counted, formatTime } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty, ErrorAlert, Loaded } from "@/components/states";
import { HeldOutCards } from "../scores/HeldOutCards";
import { DialogButton, FormDialog } from "../shared/actions";
import { Card, Hint } from "../shared/Card";
import { toPercent } from "../shared/fields";
import { JobProgress, ProgressBar } from "../shared/jobs";
import { TextLink } from "../shared/links";
import {
  isUnderWay,
  pollEvery,
  useProjectParams,
  useSettings,
  useTrainedRounds,
} from "../shared/queries";
import { RoundSelect } from "../shared/RoundSelect";
import { WorkStatus } from "../shared/WorkStatus";

export function SealedSetPage() {
  const sealed = api.useQuery(
    "get",
    "/api/v1/projects/{name}/sealed-set",
    { params: useProjectParams() },
    { refetchInterval: ({ state }) => pollEvery(isUnderWay(state.data?.job)) },
  );
  return (
    <Page
      title="Sealed set"
      description="A test set that is watched every round gets tuned to. This one is scored once."
    >
      <WorkStatus />
      <Loaded query={sealed}>{(loaded) => <SealedSet {...loaded} />}</Loaded>
    </Page>
  );
}

function SealedSet(sealed: Schemas["SealedSet"]) {
  const { slides, round, job, result } = sealed;
  if (result) {
    return (
      <HeldOutCards
        title={`Sealed score of round ${round}`}
        result={result}
        round={round}
        set="sealed"
      >
        <Hint>
          {job?.finished_at && `Scored ${formatTime(job.finished_at)}. `}
          The step is in the{" "}
          <TextLink to="audit" search="sealed">
            audit log
          </TextLink>
          , and cannot be repeated.
        </Hint>
      </HeldOutCards>
    );
  }
  if (job && isUnderWay(job)) {
    return (
      <Card title={`Scoring the model of round ${round}`}>
        <JobProgress job={job} />
      </Card>
    );
  }
  return slides > 0 ? <StillSealed {...sealed} /> : <NothingSealed />;
}

function NothingSealed() {
  const share = useSettings().data?.options.sealed_share;
  return (
    <Paper>
      <Empty title="No slides are sealed" icon={IconLock}>
        A round draws them from the patients who are in no set yet: all of them before the first
        round, and later only new ones. Their share in the{" "}
        <TextLink to="settings">settings</TextLink>
        {share !== undefined && ` is ${toPercent(share)}%`}.
      </Empty>
    </Paper>
  );
}

function StillSealed({ slides, unanswered, job }: Schemas["SealedSet"]) {
  const latest = useTrainedRounds()?.at(-1);
  const answered = slides - unanswered;
  return (
    <Card title="Still sealed" description="No round trains on these slides or predicts them.">
      <ProgressBar
        text={`${answered.toLocaleString()} of ${counted(slides, "slide")} answered`}
        share={answered / slides}
      />
      <ErrorAlert error={job?.error && `The last try failed, and used nothing up. ${job.error}`} />
      <Group justify="space-between">
        <Hint>
          {unanswered > 0
            ? "It can be scored once none of its slides is unread or disputed."
            : !latest
              ? "It can be scored once a round has trained a model."
              : "Score it when the study is over and you have settled on a model."}
        </Hint>
        <DialogButton
          leftSection={<IconLockOpen size={16} />}
          disabled={unanswered > 0 || !latest}
          dialog={latest && <Confirm latest={latest.number} />}
        >
          Score the sealed set
        </DialogButton>
      </Group>
    </Card>
  );
}

function Confirm({ latest }: { latest: number }) {
  const params = useProjectParams();
  const [round, setRound] = useState(latest);
  const [understood, setUnderstood] = useState(false);
  return (
    <FormDialog
      title="Score the sealed set"
      action={`Score round ${round}`}
      drastic
      disabled={!understood}
      send={() =>
        client.POST("/api/v1/projects/{name}/sealed-set/score", { params, body: { round } })
      }
    >
      <Text size="sm">
        One model gets one score, which then stands for good. Your name and the round go into the
        audit log.
      </Text>
      <RoundSelect label="Model" value={round} onChange={setRound} />
      <Checkbox
        label="I understand that no other model can be scored on this set"
        checked={understood}
        onChange={(event) => setUnderstood(event.currentTarget.checked)}
      />
    </FormDialog>
  );
}
