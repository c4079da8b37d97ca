import { Box, Skeleton } from "@mantine/core";
import type { EChartsOption } from "echarts";
import type { ECElementEvent } from "echarts/core";
import { fetchedLater } from "./fetchedLater";

export interface ChartProps {
  /** Redrawn when its identity changes, so keep a large one in useMemo. */
  option: EChartsOption;
  /** What the chart shows, for people who cannot see it. */
  label: string;
  height: number;
  onClick?: (event: ECElementEvent) => void;
}

const ChartCanvas = fetchedLater(
  async () => (await import("./ChartCanvas")).default,
  <Skeleton h="100%" />,
);

export function Chart(props: ChartProps) {
  return (
    <Box h={props.height}>
      <ChartCanvas {...props} />
    </Box>
  );
}
