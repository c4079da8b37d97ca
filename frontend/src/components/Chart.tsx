import { Box, Skeleton } from "@mantine/core";
import type { EChartsOption } from "echarts";
import type { ECElementEvent } from "echarts/core";
import { lazy, Suspense } from "react";

export interface ChartProps {
  /** Redrawn when its identity changes, so keep a large one in useMemo. */
  option: EChartsOption;
  /** What the chart shows, for people who cannot see it. */
  label: string;
  height: number;
  onClick?: (event: ECElementEvent) => void;
}

const ChartCanvas = lazy(() => import("./ChartCanvas"));

export function Chart(props: ChartProps) {
  return (
    <Box h={props.height} role="img" aria-label={props.label}>
      <Suspense fallback={<Skeleton h="100%" />}>
        <ChartCanvas {...props} />
      </Suspense>
    </Box>
  );
}
