import { BarChart, LineChart, ScatterChart } from "echarts/charts";
import {
  DataZoomInsideComponent,
  GridComponent,
  LegendComponent,
  MarkLineComponent,
  TooltipComponent,
} from "echarts/components";
import { type ECElementEvent, type ECharts, init, use as register } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { FONT } from "@/theme";
import type { ChartProps } from "./Chart";
import { SERIES_COLOURS } from "./colours";

register([
  BarChart,
  LineChart,
  ScatterChart,
  DataZoomInsideComponent,
  GridComponent,
  LegendComponent,
  MarkLineComponent,
  TooltipComponent,
  CanvasRenderer,
]);

const TEXT = { color: "#59636e" };
const AXIS = {
  axisLine: { lineStyle: { color: "#ced4da" } },
  axisLabel: TEXT,
  nameLocation: "middle",
  nameTextStyle: TEXT,
  splitLine: { lineStyle: { color: "#edf0f3" } },
};
const THEME = {
  color: SERIES_COLOURS,
  animation: false,
  textStyle: { fontFamily: FONT },
  legend: { textStyle: TEXT },
  // Drawn as text, never as HTML: class and site names are users' input.
  tooltip: { renderMode: "richText", confine: true },
  categoryAxis: AXIS,
  valueAxis: AXIS,
};

export default function ChartCanvas({ option, label, onClick }: ChartProps) {
  const element = useRef<HTMLDivElement>(null);
  const [chart, setChart] = useState<ECharts>();
  const clicked = useEffectEvent((event: ECElementEvent) => onClick?.(event));

  useEffect(() => {
    const created = init(element.current, THEME);
    created.on("click", clicked);
    const observer = new ResizeObserver(() => created.resize());
    observer.observe(created.getDom());
    setChart(created);
    return () => {
      observer.disconnect();
      created.dispose();
    };
  }, []);

  useEffect(() => {
    chart?.setOption(option, { notMerge: true });
  }, [chart, option]);

  return <div ref={element} role="img" aria-label={label} style={{ height: "100%" }} />;
}
