import { Progress, Text } from "@mantine/core";
import { Fragment } from "react";
import type { Schemas } from "@/api/client";
import { useProject } from "@/shell/context";
import { classColour } from "./colours";
import { formatPercent } from "./format";
import { shortClassName } from "./labels";

const MOST_SHOWN = 8;

/** The model's probability for each class: grades in their order, other classes likeliest first. */
export function Probabilities({ opinion }: { opinion: Schemas["ModelOpinion"] }) {
  const { scheme } = useProject();
  if (opinion.problem) {
    return (
      <Text size="xs" c="dimmed">
        {opinion.problem}
      </Text>
    );
  }
  const shown = scheme.classes
    .map((label, index) => ({ label, index, share: opinion.probabilities[label] ?? 0 }))
    .sort((a, b) => b.share - a.share)
    .slice(0, MOST_SHOWN);
  if (scheme.kind !== "nominal") shown.sort((a, b) => a.index - b.index);
  return (
    <div
      style={{
        display: "grid",
        gridTemplateColumns: "fit-content(45%) 1fr auto",
        gap: "2px 10px",
        alignItems: "center",
      }}
    >
      {shown.map(({ label, index, share }) => (
        <Fragment key={label}>
          <Text size="xs" truncate>
            {shortClassName(scheme, label)}
          </Text>
          <Progress value={100 * share} color={classColour(scheme, index)} aria-hidden />
          <Text size="xs" c="dimmed" ta="right">
            {formatPercent(share)}
          </Text>
        </Fragment>
      ))}
    </div>
  );
}
