import type { EChartsOption } from "echarts";
import { useMemo } from "react";
import type { Schemas } from "@/api/client";
import { Chart } from "./Chart";

/** A label that stays costly while the others are learnt is one that the model doubts. */
export function LossTrace({ training }: { training: Schemas["TrainingRecord"] }) {
  const option = useMemo(() => {
    const line = (name: string, data: number[], color: string) =>
      ({ type: "line", name, data, color, showSymbol: false }) as const;
    return {
      grid: { left: 0, right: 4, top: 30, bottom: 0 },
      legend: { top: 0, left: 0, padding: [4, 0], icon: "rect", itemHeight: 3, itemWidth: 14 },
      tooltip: { trigger: "axis", valueFormatter: (loss: unknown) => Number(loss).toFixed(2) },
      xAxis: {
        type: "category",
        name: "Epoch",
        data: training.loss_trace.map((_, epoch) => epoch + 1),
      },
      yAxis: { type: "value", splitNumber: 2 },
      series: [
        line("This slide", training.loss_trace, "#cf4f5e"),
        line("Mean of all labelled", training.typical_loss_trace, "#6b7580"),
      ],
    } satisfies EChartsOption;
  }, [training]);
  return (
    <Chart
      option={option}
      height={130}
      label="This slide's loss after each epoch, against the mean"
    />
  );
}
