import { Progress, Text } from "@mantine/core";
import type { EChartsOption } from "echarts";
import { Fragment } from "react";
import type { Schemas } from "@/api/client";
import { Chart } from "@/components/Chart";
import { classColour } from "@/components/colours";
import { className } from "@/components/labels";
import { useProject } from "@/shell/context";
import classes from "../admin.module.css";
import { Card } from "../shared/Card";
import { DECISION_COLOURS } from "../shared/colours";
import type { FinishedRound } from "../shared/queries";
import { DECISIONS, POOL_EXITS } from "../shared/words";

interface Bars {
  name: string;
  color: string;
  data: number[];
  /** Bars with the same stack stand on one another. */
  stack?: string;
}

function RoundBars({ rounds, bars }: { rounds: number[]; bars: Bars[] }) {
  const option: EChartsOption = {
    grid: { left: 4, right: 4, top: bars.length > 3 ? 60 : 40, bottom: 4 },
    legend: { top: 0, left: 0, padding: 0, icon: "circle", itemHeight: 10, itemWidth: 10 },
    tooltip: { trigger: "axis", axisPointer: { type: "shadow" } },
    xAxis: { type: "category", data: rounds.map((number) => `Round ${number}`) },
    yAxis: { name: "Slides", minInterval: 1 },
    series: bars.map((series) => ({ type: "bar", barMaxWidth: 24, ...series })),
  };
  const spoken = bars.map(({ name, data }) => `${name}: ${data.join(", ")}`).join(". ");
  return <Chart option={option} height={220} label={`Slides by round. ${spoken}`} />;
}

/** A goal queues slides itself, and a round may only train. */
export function SetsCard({ finished }: { finished: FinishedRound[] }) {
  const rounds = finished.filter(
    ({ by_goal, metrics }) =>
      !by_goal && metrics.informative + metrics.confident + metrics.noisy > 0,
  );
  if (rounds.length === 0) return null;
  const bars = (["informative", "confident", "noisy"] as const).map((set) => ({
    name: DECISIONS[set],
    color: DECISION_COLOURS[set],
    data: rounds.map(({ metrics }) => metrics[set]),
  }));
  return (
    <Card title="What each round chose">
      <RoundBars rounds={rounds.map(({ number }) => number)} bars={bars} />
    </Card>
  );
}

const POOL_BARS = [
  ["entered", "Entered", DECISION_COLOURS.noisy],
  ["reviewed", POOL_EXITS.reviewed, "#17687d"],
  ["relabelled", POOL_EXITS.relabelled, "#56a8dc"],
  ["returned_original", POOL_EXITS["return-original"], DECISION_COLOURS["return-original"]],
  ["returned_pseudo", POOL_EXITS["return-pseudo"], DECISION_COLOURS["return-pseudo"]],
] as const;

export function PoolCard({ flow }: { flow: Schemas["PoolFlow"][] }) {
  if (!flow.some(({ entered }) => entered > 0)) return null;
  const bars = POOL_BARS.map(([key, name, color]) => ({
    name,
    color,
    stack: key === "entered" ? "in" : "out",
    data: flow.map((round) => round[key]),
  }));
  return (
    <Card title="In and out of the noisy pool">
      <RoundBars rounds={flow.map(({ round }) => round)} bars={bars} />
    </Card>
  );
}

export function LabelsCard({ counts }: { counts: Record<string, number> }) {
  const { scheme } = useProject();
  const most = Math.max(1, ...Object.values(counts));
  return (
    <Card title="Labels so far" description="People's labels only, without pseudo-labels.">
      <div className={classes.bars}>
        {scheme.classes.map((label, index) => (
          <Fragment key={label}>
            <Text size="sm" truncate>
              {className(scheme, label)}
            </Text>
            <Progress
              value={(100 * (counts[label] ?? 0)) / most}
              color={classColour(scheme, index)}
              aria-hidden
            />
            <Text size="sm" ta="right">
              {counts[label]?.toLocaleString()}
            </Text>
          </Fragment>
        ))}
      </div>
    </Card>
  );
}
