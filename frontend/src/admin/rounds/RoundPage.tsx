import { Title } from "@mantine/core";
import { useParams } from "react-router";
import { formatPercent, formatSeconds, formatTime } from "@/components/format";
import { Label, WithScheme } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty, ErrorAlert, Loaded } from "@/components/states";
import { useQuestion } from "@/shell/context";
import { NotFound } from "@/shell/dead-ends";
import { HeldOutCards } from "../scores/HeldOutCards";
import { ScoreCurve } from "../scores/ScoreCurve";
import { Card, CardPair, Hint } from "../shared/Card";
import { StrategyTitle, useDefaults } from "../shared/defaults";
import { toPercent } from "../shared/fields";
import { Facts } from "../shared/figures";
import { JobBadge } from "../shared/jobs";
import { ButtonLink } from "../shared/links";
import { type FinishedRound, isFinished, type Round, useRounds } from "../shared/queries";
import { ModelLabel } from "../shared/unlike";
import { COMPLEXITIES, DECISIONS } from "../shared/words";
import { PATIENT, SLIDE } from "../table/columns";
import { ServerTable } from "../table/ServerTable";
import { RoundNote } from "./RoundsPage";
import { UnfinishedRound } from "./UnfinishedRound";
import { ENGINES, PATIENT_AWARENESS } from "./words";

export function RoundPage() {
  const { number } = useParams();
  return (
    <Loaded query={useRounds()}>
      {(rounds) => {
        const round = rounds.find((each) => String(each.number) === number);
        if (!round) return <NotFound />;
        return (
          <WithScheme of={round.classes}>
            <RoundDetail round={round} rounds={rounds} />
          </WithScheme>
        );
      }}
    </Loaded>
  );
}

function RoundDetail({ round, rounds }: { round: Round; rounds: Round[] }) {
  const soFar = rounds.filter(isFinished).filter(({ number }) => number <= round.number);
  return (
    <Page
      title={`Round ${round.number}`}
      description={`Launched ${formatTime(round.created_at)}`}
      actions={
        round.has_model ? (
          <>
            <ButtonLink to={`map?round=${round.number}`} variant="default">
              See its map
            </ButtonLink>
            {!round.withdrawal && (
              <ButtonLink to={`results?round=${round.number}`} variant="default">
                Get its model
              </ButtonLink>
            )}
          </>
        ) : (
          <JobBadge state={round.state} />
        )
      }
    >
      {round === rounds.at(-1) ? <UnfinishedRound /> : <ErrorAlert error={round.error} />}
      <RoundNote round={round} />
      <CardPair>
        {isFinished(round) && <Outcome {...round} />}
        <Settings {...round} />
      </CardPair>
      {isFinished(round) && (
        <>
          <HeldOutCards
            title="Test score"
            result={round.metrics.test}
            round={round.number}
            set="test"
          >
            {round.metrics.test.score && <ScoreCurve rounds={soFar} />}
          </HeldOutCards>
          <div>
            <Title order={2}>Slides in this round</Title>
            <Hint>O2U measures loss and entropy against their means, so they can be negative.</Hint>
          </div>
          <RoundSlides />
        </>
      )}
    </Page>
  );
}

function Outcome({ metrics }: FinishedRound) {
  return (
    <Card title="What it did">
      <Facts
        facts={{
          "Slides in the training set": metrics.training_slides,
          "Labels trained on": metrics.labels_used,
          "Pseudo-labels trained on": metrics.pseudo_labels_used,
          [DECISIONS.informative]: metrics.informative,
          "Held-out slides queued": metrics.held_out_queued || null,
          [DECISIONS.confident]: metrics.confident,
          [DECISIONS.noisy]: metrics.noisy,
          "Controls sent to review": metrics.controls || null,
          "Returned from the pool": metrics.returned || null,
          "Dropped, as their labels changed meanwhile": metrics.dropped || null,
          Took: formatSeconds(metrics.seconds),
        }}
      />
    </Card>
  );
}

function Settings({ settings, question, classes }: Round) {
  const title = useQuestion(question)?.title ?? question;
  const { strategy, engine = "frozen", patient_aware = "off" } = settings;
  const { strategies, learners } = useDefaults();
  return (
    <Card title="Settings">
      <Facts
        facts={{
          Question: title,
          Classes:
            classes.scheme.kind === "isup"
              ? "ISUP grade groups"
              : classes.scheme.classes.join(", "),
          Strategy: <StrategyTitle strategy={strategy} />,
          Learner: learners[settings.learner ?? strategies[strategy ?? ""]?.learner ?? ""]?.title,
          "To grade": describeSize(settings.informative),
          "To pseudo-label": describeSize(settings.confident),
          "To flag": describeSize(settings.noisy),
          "Slides from one patient": PATIENT_AWARENESS[patient_aware],
          Engine: ENGINES[engine],
          Network: engine === "finetune" && settings.recipe?.network,
          O2U: strategy === "pathal" && !settings.o2u && "Off",
          Curriculum: strategy === "pathal" && !settings.curriculum && "Off",
          Seed: String(settings.seed),
        }}
      />
    </Card>
  );
}

function describeSize(size: number | null | undefined): string | number {
  if (size == null) return "The strategy's usual share";
  return 0 < size && size < 1 ? `${toPercent(size)}% of the training set` : size;
}

function RoundSlides() {
  return (
    <ServerTable
      label="Slides in this round"
      path="/api/v1/projects/{name}/rounds/{number}/slides"
      search="File or patient"
      filters={[
        { name: "decision", title: "Decision", words: DECISIONS },
        { name: "complexity", title: "Complexity", words: COMPLEXITIES },
      ]}
      columns={[
        SLIDE,
        PATIENT,
        { title: "Decision", cell: ({ decision }) => decision && DECISIONS[decision] },
        { title: "Label then", cell: ({ label }) => label && <Label label={label} /> },
        {
          title: "Model",
          cell: (row) =>
            row.prediction && <ModelLabel label={row.prediction} unlike={row.unlike_training} />,
        },
        {
          title: "Confidence",
          sort: "confidence",
          kind: "number",
          cell: ({ confidence }) => confidence && formatPercent(confidence),
        },
        { title: "Complexity", cell: ({ complexity }) => complexity && COMPLEXITIES[complexity] },
        { title: "Loss", sort: "loss", kind: "number", cell: ({ loss }) => loss?.toFixed(2) },
        {
          title: "Entropy",
          sort: "entropy",
          kind: "number",
          cell: ({ entropy }) => entropy?.toFixed(2),
        },
      ]}
      empty={<Empty title="This round recorded no slides" />}
    />
  );
}
