import { Alert, Badge, Button, Group, SimpleGrid, Text } from "@mantine/core";
import { usePrevious } from "@mantine/hooks";
import { useEffect, useState } from "react";
import { api, client, type Schemas } from "@/api/client";
import { counted, formatPercent } from "@/components/format";
import { Loaded } from "@/components/states";
import { ActionButton, DialogButton, SMALL } from "../shared/actions";
import { Card, Hint } from "../shared/Card";
import { toPercent } from "../shared/fields";
import { Figure } from "../shared/figures";
import {
  isUnderWay,
  refresh,
  useProjectParams,
  useRounds,
  useTrainedRounds,
} from "../shared/queries";
import { EndGoal, GoalForm, type Terms } from "./GoalForm";
import { NextStep } from "./NextStep";

type Goal = Schemas["GoalView"];

const USUAL: Terms = { max_error: 0.02, error: "any" };
const STATES: Record<Goal["state"], string> = {
  waiting: "Waiting for slides",
  learning: "Learning",
  checking: "Checking the model",
  met: "Met",
  blocked: "Blocked",
  ended: "Ended",
};

export function GoalCard() {
  const busy = useRounds().data?.some(isUnderWay);
  const outlook = api.useQuery(
    "get",
    "/api/v1/projects/{name}/outlook",
    { params: useProjectParams() },
    {
      refetchInterval: ({ state }) =>
        busy || state.data?.next_step.code === "wait" ? 2000 : 10_000,
    },
  );
  // The figures below the card are asked for less often, and must not contradict it.
  const step = outlook.data?.next_step.text;
  const before = usePrevious(step);
  useEffect(() => {
    if (before && step !== before) refresh();
  }, [step, before]);
  return <Loaded query={outlook}>{(loaded) => <Outlook {...loaded} />}</Loaded>;
}

function Outlook({ goal, next_step: step }: Schemas["Outlook"]) {
  const [dialog, open] = useState<Terms | null>(null);
  const edit = () => open(goal ?? USUAL);
  const actions = goal ? (
    <>
      <Badge color={goal.state === "met" ? "green" : "gray"}>{STATES[goal.state]}</Badge>
      <Button variant="default" size="xs" onClick={edit}>
        Change
      </Button>
      <DialogButton {...SMALL} dialog={<EndGoal />}>
        End
      </DialogButton>
    </>
  ) : (
    step.code !== "goal" && (
      <Button variant="default" size="xs" onClick={edit}>
        Set a goal
      </Button>
    )
  );
  return (
    <Card title="Goal" actions={actions}>
      {goal ? (
        <>
          <Text fz="lg" fw={500}>
            {goal.sentence ??
              `Still to prove, with ${formatPercent(goal.confidence)} confidence: ${goal.aim.replace(/^A/, "a")}.`}
          </Text>
          <Figures goal={goal} />
          {goal.state === "met" && <Afterwards goal={goal} />}
          {goal.out_of_reach && (
            <OutOfReach goal={goal} onChoose={(max_error) => open({ ...goal, max_error })} />
          )}
        </>
      ) : (
        <Hint>
          Say how many errors you can accept. pathal then gets every slide labelled with as few
          readings as it can, and proves that the limit holds.
        </Hint>
      )}
      <NextStep step={step} hasGoal={Boolean(goal)} onSetGoal={edit} />
      {dialog && <GoalForm present={goal} suggested={dialog} onClose={() => open(null)} />}
    </Card>
  );
}

function range({ low, high }: { low: number; high: number }, format: (n: number) => string) {
  return format(low) === format(high) ? format(low) : `${format(low)} to ${format(high)}`;
}

function describeTime(hours: Schemas["Hours"]): string {
  if (hours.high < 1) return `${range(hours, (each) => String(Math.ceil(each * 60)))} min`;
  return `${range(hours, (each) => each.toFixed(hours.high < 10 ? 1 : 0))} hours`;
}

function Figures({ goal }: { goal: Goal }) {
  const { readings_left: left, hours_left: hours, sample, bound } = goal;
  const labelled = `${goal.by_people.toLocaleString()} of ${counted(goal.slides, "slide")} labelled by people`;
  return (
    <SimpleGrid cols={{ base: 2, md: 4 }}>
      <Figure name="Readings so far" value={goal.readings} note={labelled} />
      {bound === null ? (
        <>
          <Figure
            name="Readings to go"
            value={left ? range(left, (count) => count.toLocaleString()) : "–"}
            note={left ? "An 80% range" : "Once every slide is encoded"}
          />
          <Figure
            name="Reading time to go"
            value={hours ? describeTime(hours) : "–"}
            note={hours ? "In all, at the readers' pace so far" : "After ten timed readings"}
          />
        </>
      ) : (
        <>
          <Figure name="Labelled by the model" value={goal.by_model} />
          <Figure
            name="Errors, at most"
            value={`${Math.ceil(toPercent(bound) * 10) / 10}%`}
            note="The proven bound"
          />
        </>
      )}
      {sample && sample.size > 0 && (
        <Figure
          name="Blind sample"
          value={`${goal.sample_answered.toLocaleString()} of ${sample.size.toLocaleString()}`}
          note={`${goal.sample_against.toLocaleString()} against the model`}
        />
      )}
    </SimpleGrid>
  );
}

/** A goal freezes its model early, so most readings come too late for it. */
function Afterwards({ goal }: { goal: Goal }) {
  const params = useProjectParams();
  const rounds = useRounds().data;
  const last = useTrainedRounds()?.at(-1);
  const body = { informative: 0, confident: 0, noisy: 0 };
  return (
    <>
      {goal.sample_against > 0 && (
        <Hint>
          The sample may have a higher share of errors than the bound. Only the model's surest
          labels were kept, and people read the rest.
        </Hint>
      )}
      {last?.by_goal && (
        <Group justify="space-between" wrap="nowrap">
          <Hint>
            The scores, the report and the model to download are of round {last.number}, which had{" "}
            {counted(last.metrics.labels_used, "label")} to learn from. Training again changes no
            final label.
          </Hint>
          <ActionButton
            flex="none"
            disabled={rounds?.some(isUnderWay)}
            send={() => client.POST("/api/v1/projects/{name}/rounds", { params, body })}
          >
            Train on all readings
          </ActionButton>
        </Group>
      )}
    </>
  );
}

function OutOfReach({ goal, onChoose }: { goal: Goal; onChoose: (limit: number) => void }) {
  const offer = goal.within_reach;
  return (
    <Alert color="yellow" title="Nearly every slide will have to be read">
      <Group justify="space-between">
        <Text size="sm">
          Readers differ from each other, or from the model, more often than this goal allows.
        </Text>
        {offer && (
          <Button variant="default" size="xs" onClick={() => onChoose(offer)}>
            Allow {toPercent(offer)}% instead
          </Button>
        )}
      </Group>
    </Alert>
  );
}
