import type { EChartsOption } from "echarts";
import { Chart } from "@/components/Chart";
import { counted } from "@/components/format";
import { formatInterval, formatScore } from "../shared/figures";
import type { FinishedRound } from "../shared/queries";
import { describeLeftOut } from "./HeldOutScore";

/** Test scores against readings, with intervals as bars, of the rounds with the last one's classes. */
export function ScoreCurve({ rounds }: { rounds: FinishedRound[] }) {
  const classes = rounds.at(-1)?.class_ids.join();
  const comparable = rounds.filter(({ class_ids }) => class_ids.join() === classes);
  const points = comparable.flatMap(({ number, metrics: { test, readings_used: readings } }) => {
    if (!test.score) return [];
    const lines = [
      `Round ${number}, ${counted(readings, "reading")}`,
      `${formatScore(test.score.value)} (${formatInterval(test.score) ?? "no interval"})`,
      `Test slides: ${describeLeftOut(test)}`,
    ];
    return { ...test.score, readings, lines };
  });
  if (points.length === 0) return null;

  const bottom = Math.ceil(5 * Math.min(...points.map(({ low }) => low)) - 1) / 5;
  const option: EChartsOption = {
    grid: { left: 4, right: 16, top: 10, bottom: 4 },
    tooltip: { trigger: "item" },
    xAxis: { name: "Readings used", minInterval: 1, splitLine: { show: false } },
    yAxis: {
      name: "Test score",
      min: bottom,
      interval: bottom < 0.5 ? 0.2 : 0.1,
      max: 1,
      axisLine: { show: false },
    },
    series: {
      type: "line",
      symbol: "circle",
      symbolSize: 9,
      data: points.map(({ readings, value, lines }) => ({
        value: [readings, value],
        tooltip: { formatter: () => lines.join("\n") },
      })),
      markLine: {
        silent: true,
        symbol: "none",
        precision: 4,
        lineStyle: { type: "solid", width: 5, opacity: 0.25 },
        data: points.map(({ readings, low, high }) => [
          { coord: [readings, low] },
          { coord: [readings, high] },
        ]),
      },
    },
  };
  const spoken = points.map(({ lines }) => lines.join(". ")).join(". ");
  return (
    <Chart option={option} height={200} label={`Test score against readings used. ${spoken}`} />
  );
}
