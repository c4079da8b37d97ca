import { Paper, Text } from "@mantine/core";
import { IconRefresh } from "@tabler/icons-react";
import { formatSeconds, formatTime } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import { FIRST_KEY } from "@/review/answers";
import { describeLeftOut, MayBeOptimistic } from "../scores/HeldOutScore";
import { Note } from "../shared/Card";
import { StrategyTitle } from "../shared/defaults";
import { EstimateText } from "../shared/figures";
import { JobBadge } from "../shared/jobs";
import { CellLink, TextLink } from "../shared/links";
import { isFinished, type Round, useRounds } from "../shared/queries";
import { WorkStatus } from "../shared/WorkStatus";
import { type Column, type Columns, DataTable } from "../table/DataTable";
import { AuditButton } from "./AuditLabels";
import { LaunchButton } from "./LaunchRound";
import { useLearnable } from "./QuestionChoice";
import { UnfinishedRound } from "./UnfinishedRound";

/** A goal queues slides itself, so its rounds' zeros would mislead. */
const chosen = (title: string, set: "informative" | "confident" | "noisy"): Column<Round> => ({
  title,
  kind: "number",
  cell: ({ metrics, by_goal }) => (by_goal ? metrics?.[set] || null : metrics?.[set]),
});

const columns = (titles: Record<string, string> | false): Columns<Round> => [
  {
    title: "Round",
    cell: ({ number }) => <CellLink to={`rounds/${number}`}>Round {number}</CellLink>,
  },
  titles && { title: "Question", cell: ({ question }) => titles[question] ?? question },
  { title: "State", cell: ({ state }) => <JobBadge state={state} /> },
  {
    title: "Test score (95% interval)",
    cell: ({ metrics }) => metrics && <TestScore {...metrics} />,
  },
  { title: "Readings used", kind: "number", cell: ({ metrics }) => metrics?.readings_used },
  chosen("To grade", "informative"),
  chosen("Pseudo-labelled", "confident"),
  chosen("Flagged", "noisy"),
  {
    title: "Strategy",
    cell: ({ settings, by_goal }) =>
      by_goal ? "The goal's" : <StrategyTitle strategy={settings.strategy} />,
  },
  { title: "Launched", cell: ({ created_at }) => formatTime(created_at) },
  {
    title: "Took",
    kind: "number",
    cell: ({ metrics }) => metrics && formatSeconds(metrics.seconds),
  },
];

export function RoundsPage() {
  const rounds = useRounds();
  const titles = useLearnable();
  const latest = rounds.data?.findLast(isFinished);
  return (
    <Page
      title="Rounds"
      description="A round trains a model, then chooses what to grade, pseudo-label and review."
      actions={
        <>
          <AuditButton />
          <LaunchButton />
        </>
      }
    >
      <WorkStatus />
      <UnfinishedRound />
      {latest && <RoundNote round={latest} />}
      <Paper>
        <Loaded query={rounds}>
          {(all) =>
            all.length > 0 ? (
              <DataTable
                label="Rounds"
                columns={columns(all.some(({ question }) => question !== FIRST_KEY) && titles)}
                rows={all.toReversed()}
              />
            ) : (
              <Empty title="No rounds yet" icon={IconRefresh}>
                A <TextLink to="dashboard">goal</TextLink> launches its own, or you can launch them
                here. The first draws the test set and queues a varied batch for grading.
              </Empty>
            )
          }
        </Loaded>
      </Paper>
      {latest?.metrics.test.score && <MayBeOptimistic result={latest.metrics.test} />}
    </Page>
  );
}

export function RoundNote({ round }: { round: Round }) {
  if (!(round.note || round.withdrawal)) return null;
  return (
    <Note>
      <b>Round {round.number}.</b> {round.note} {round.withdrawal}
    </Note>
  );
}

function TestScore({ test }: NonNullable<Round["metrics"]>) {
  return (
    <>
      {test.score ? <EstimateText estimate={test.score} /> : "No score"}
      <Text size="xs" c="dimmed">
        {describeLeftOut(test)}
      </Text>
    </>
  );
}
