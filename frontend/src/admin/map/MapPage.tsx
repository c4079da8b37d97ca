import { Group, Paper, SegmentedControl, Stack } from "@mantine/core";
import { useViewportSize } from "@mantine/hooks";
import { IconChartDots } from "@tabler/icons-react";
import type { EChartsOption } from "echarts";
import { useMemo } from "react";
import { useNavigate } from "react-router";
import { api, type Schemas } from "@/api/client";
import { Chart } from "@/components/Chart";
import { counted } from "@/components/format";
import { className, WithScheme } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import type { Scheme } from "@/shell/context";
import { useProject } from "@/shell/context";
import { Hint } from "../shared/Card";
import { TextLink, useAdminPath } from "../shared/links";
import { NoModel } from "../shared/NoModel";
import { useProjectParams, useRounds } from "../shared/queries";
import { useRoundChoice } from "../shared/RoundSelect";
import { useAddressState } from "../shared/useAddressState";
import { COMPLEXITIES, choices, DECISIONS } from "../shared/words";
import { type Colouring, groupPoints, type PointGroup } from "./groups";

type RoundMap = Schemas["RoundMap"];

const COLOURINGS: Record<Colouring, string> = {
  label: "People's label",
  prediction: "Model's label",
  complexity: "Complexity",
  decision: "Decision",
};

export function MapPage() {
  const rounds = useRounds();
  const [round, roundSelect] = useRoundChoice();
  const [state, change] = useAddressState();
  const by = Object.hasOwn(COLOURINGS, state.by ?? "") ? (state.by as Colouring) : "label";
  return (
    <Page title="Map" description="Slides that look alike to the model lie close together (t-SNE).">
      <Paper p="sm">
        <Loaded query={rounds}>
          {() =>
            round ? (
              <Stack gap="sm">
                <Group justify="space-between">
                  <SegmentedControl
                    aria-label="Colour by"
                    size="xs"
                    data={choices(COLOURINGS)}
                    value={by}
                    onChange={(value) => change({ by: value })}
                  />
                  {roundSelect}
                </Group>
                <WithScheme of={round.classes}>
                  <MapOfRound number={round.number} by={by} />
                </WithScheme>
              </Stack>
            ) : (
              <NoModel />
            )
          }
        </Loaded>
      </Paper>
    </Page>
  );
}

function MapOfRound({ number, by }: { number: number; by: Colouring }) {
  const map = api.useQuery(
    "get",
    "/api/v1/projects/{name}/rounds/{number}/map",
    { params: { path: { ...useProjectParams().path, number } } },
    { staleTime: Number.POSITIVE_INFINITY },
  );
  return (
    <Loaded query={map}>
      {(points) =>
        points.x.length === 0 ? (
          <Empty title="This round had too few slides for a map" icon={IconChartDots} />
        ) : (
          <>
            <Scatter map={points} by={by} />
            <Hint>
              Click a point to open its slide, scroll to zoom and drag to move. The same slides are{" "}
              <TextLink to={`rounds/${number}`}>listed with the round</TextLink>.
            </Hint>
          </>
        )
      }
    </Loaded>
  );
}

function Scatter({ map, by }: { map: RoundMap; by: Colouring }) {
  const { scheme } = useProject();
  const navigate = useNavigate();
  const adminPath = useAdminPath();
  const { height } = useViewportSize();
  const groups = useMemo(() => groupPoints(map, by, scheme), [map, by, scheme]);
  const option = useMemo(() => scatterOption(map, groups, scheme), [map, groups, scheme]);
  const spoken = groups.map(({ name, rows }) => `${name}: ${rows.length}`).join(", ");
  return (
    <Chart
      option={option}
      height={Math.min(Math.max(height - 275, 360), 760)}
      label={`Map of ${counted(map.x.length, "slide")}. ${spoken}`}
      onClick={({ seriesIndex = 0, dataIndex }) => {
        const row = groups[seriesIndex]?.rows[dataIndex];
        if (row !== undefined) navigate(adminPath(`slides/${map.slide_id[row]}`));
      }}
    />
  );
}

function scatterOption(map: RoundMap, groups: PointGroup[], scheme: Scheme): EChartsOption {
  const coloured = groups.reduce((sum, { rest, rows }) => sum + (rest ? 0 : rows.length), 0);
  const sizeAmong = (count: number) => Math.min(Math.max(200 / Math.sqrt(count), 4.5), 11);
  const axis = { show: false, min: "dataMin", max: "dataMax" } as const;
  return {
    grid: { left: 12, right: 12, top: 36, bottom: 12 },
    legend: { type: "scroll", top: 0, left: 0, itemHeight: 10, itemWidth: 10 },
    tooltip: { trigger: "item" },
    xAxis: axis,
    yAxis: axis,
    dataZoom: [
      { type: "inside", xAxisIndex: 0, filterMode: "none" },
      { type: "inside", yAxisIndex: 0, filterMode: "none" },
    ],
    series: groups.map(({ name, colour, rest, rows }) => ({
      type: "scatter",
      name: `${name} (${rows.length.toLocaleString()})`,
      data: rows.map((row) => [map.x[row] as number, map.y[row] as number]),
      symbolSize: sizeAmong(rest ? map.x.length : coloured),
      itemStyle: { color: colour, opacity: rest ? 0.6 : 0.85 },
      large: true,
      largeThreshold: 500,
      progressive: 0,
      tooltip: {
        formatter: ({ dataIndex }) => describePoint(map, rows[dataIndex] as number, scheme),
      },
    })),
  };
}

function describePoint(map: RoundMap, row: number, scheme: Scheme): string {
  const [label, prediction] = [map.label[row], map.prediction[row]];
  const [complexity, decision] = [map.complexity[row], map.decision[row]];
  const lines = [
    label ? `Label: ${className(scheme, label)}` : "No label",
    prediction && `Model: ${className(scheme, prediction)}`,
    complexity && `Complexity: ${COMPLEXITIES[complexity]}`,
    decision && DECISIONS[decision],
  ];
  // The tooltip would take {a|b} in a class's name for markup. The joiner cannot be seen.
  return lines.filter(Boolean).join("\n").replaceAll("{", "{\u2060");
}
