import { Paper, SimpleGrid } from "@mantine/core";
import { IconRefresh } from "@tabler/icons-react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { counted, formatPercent } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import classes from "../admin.module.css";
import { LaunchButton } from "../rounds/LaunchRound";
import { UnfinishedRound } from "../rounds/UnfinishedRound";
import { HeldOutCards } from "../scores/HeldOutCards";
import { ScoreCurve } from "../scores/ScoreCurve";
import { CardPair } from "../shared/Card";
import { Figure } from "../shared/figures";
import { useAdminPath } from "../shared/links";
import { NoModel } from "../shared/NoModel";
import { isFinished, type Round, slideCount, useOverview, useRounds } from "../shared/queries";
import { useRoundChoice } from "../shared/RoundSelect";
import { WorkStatus } from "../shared/WorkStatus";
import { CoverageAlerts } from "../tissue/Coverage";
import { LabelsCard, PoolCard, SetsCard } from "./countCards";
import { GoalCard } from "./GoalCard";
import { ReviewCard } from "./ReviewCard";

type Overview = Schemas["Overview"];

export function DashboardPage() {
  const overview = useOverview();
  const rounds = useRounds();
  return (
    <Page
      title="Dashboard"
      description="How far the grading has come, and how good the model is."
      actions={<LaunchButton variant="default" />}
    >
      <WorkStatus />
      <GoalCard />
      <UnfinishedRound quietForGoal />
      <CoverageAlerts />
      <Loaded query={overview}>
        {(counts) =>
          slideCount(counts) > 0 && (
            <>
              <Tiles overview={counts} />
              <Loaded query={rounds}>{(all) => <Study overview={counts} rounds={all} />}</Loaded>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Tiles({ overview }: { overview: Overview }) {
  const adminPath = useAdminPath();
  const { ready = 0, unusable = 0 } = overview.slides;
  const { labelled = 0, disputed = 0 } = overview.label_states;
  const tiles = [
    {
      to: "slides?state=ready",
      name: "Slides ready",
      value: ready,
      note: unusable ? `${unusable.toLocaleString()} unusable` : describePatients(overview),
    },
    {
      to: "slides?state=ready&label_state=labelled",
      name: "Labelled by people",
      value: labelled,
      note: `${formatPercent(labelled / (ready || 1))} of the slides`,
    },
    {
      to: "queue?waiting_for=grading",
      name: "Waiting to be graded",
      value: overview.queued_for_grading,
    },
    {
      to: "queue?waiting_for=review",
      name: "Waiting for review",
      value: overview.queued_for_review,
      note: disputed > 0 && `${disputed.toLocaleString()} disputed`,
    },
    { to: "pseudo-labels", name: "Pseudo-labelled", value: overview.pseudo_labels },
    { to: "noisy-pool", name: "In the noisy pool", value: overview.in_noisy_pool },
  ];
  return (
    <SimpleGrid cols={{ base: 2, xs: 3, lg: 6 }}>
      {tiles.map(({ to, ...figure }) => (
        <Paper
          key={to}
          component={Link}
          to={adminPath(to)}
          className={classes.tile}
          px="md"
          py="sm"
        >
          <Figure {...figure} />
        </Paper>
      ))}
    </SimpleGrid>
  );
}

function describePatients({ patients, slides_without_patient_id: unknown }: Overview): string {
  return unknown ? `${unknown.toLocaleString()} with no patient` : counted(patients, "patient");
}

function Study({ overview, rounds }: { overview: Overview; rounds: Round[] }) {
  const [round, roundSelect] = useRoundChoice();
  const finished = rounds.filter(isFinished);
  if (finished.length === 0) {
    return (
      <Paper>
        <Empty title="No round has finished yet" icon={IconRefresh}>
          A goal launches its own. The first draws the test set and queues the first slides.
        </Empty>
      </Paper>
    );
  }
  return (
    <>
      {round ? (
        <HeldOutCards
          title="Test score"
          result={round.metrics.test}
          round={round.number}
          set="test"
          actions={roundSelect}
        >
          <ScoreCurve rounds={finished} />
        </HeldOutCards>
      ) : (
        <Paper>
          <NoModel />
        </Paper>
      )}
      <CardPair>
        <LabelsCard counts={overview.labels} />
        <SetsCard finished={finished} />
        <PoolCard flow={overview.pool_flow} />
        <ReviewCard />
      </CardPair>
    </>
  );
}
