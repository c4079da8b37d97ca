import { NativeSelect, Text } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { shortClassName } from "@/components/labels";
import { useProject } from "@/shell/context";
import { Card } from "../shared/Card";
import { Folded } from "../shared/fields";
import { EstimateText } from "../shared/figures";
import { useKeptColumns } from "../shared/keptColumns";
import { CellLink } from "../shared/links";
import { type Column, DataTable } from "../table/DataTable";

type Breakdown = Schemas["Breakdown"];
type Scores = Schemas["Scores"];

const MAX_CLASS_COLUMNS = 6;
const NOT_RECORDED = "Not recorded";

interface SiteCheckCardProps {
  scored: Schemas["Evaluation"] | null;
  set: "test" | "sealed" | "outside";
  training?: Schemas["Probing"] | null;
}

/** Labels and scores by site, scanner or a kept column. It needs the model's scheme around it. */
export function SiteCheckCard({ scored, set, training }: SiteCheckCardProps) {
  const parts = [...(scored?.breakdowns ?? []), ...(training?.columns.map((c) => c.seen) ?? [])];
  const columns = [...new Set(parts.map((part) => part.column))];
  const [chosen, choose] = useState("");
  const suspect = parts.find((part) => part.confounded)?.column;
  const column = columns.includes(chosen) ? chosen : (suspect ?? columns[0]);
  const ofModel = scored?.breakdowns.find((part) => part.column === column);
  const ofProbe = training?.columns.find(({ seen }) => seen.column === column);
  if (column === undefined) return null;
  const probe = training && ofProbe && (
    <GroupTable
      label={`Training slides by ${column.toLowerCase()}`}
      caption={`A linear probe on ${training.slides.toLocaleString()} labelled training slides, cross-validated by patient`}
      part={ofProbe.seen}
      linked
      rows={rowsOf(ofProbe.seen, training.scores, [
        ...ofProbe.left_out,
        { auroc: ofProbe.left_out_auroc_within },
      ])}
      figures={[
        figure("Balanced accuracy", (row) => row.own.balanced_accuracy),
        figure("AUROC", (row) => row.own.auroc),
        figure("AUROC, group left out", (row) => row.leftOut?.auroc),
      ]}
    />
  );
  return (
    <Card
      title="Site check"
      description={`${suspect ? "" : "It raises no warning. "}A model that has only learnt to tell these groups apart has an AUROC of 0.5 within them.`}
      actions={
        <NativeSelect
          aria-label="Column to score by"
          size="xs"
          maw={190}
          data={columns}
          value={column}
          onChange={(event) => choose(event.currentTarget.value)}
        />
      }
    >
      {scored && ofModel && (
        <GroupTable
          label={`Scores by ${column.toLowerCase()}`}
          caption={`The model, on the ${set} slides`}
          part={ofModel}
          linked={set !== "outside"}
          rows={rowsOf(ofModel, scored.scores)}
          figures={[
            figure(scored.scheme.kind === "nominal" ? "Accuracy" : "QWK", (row) => row.own.score),
            figure("Balanced accuracy", (row) => row.own.balanced_accuracy),
            figure("AUROC", (row) => row.own.auroc),
          ]}
        />
      )}
      {probe && ofModel && !suspect ? <Folded title="The training slides">{probe}</Folded> : probe}
    </Card>
  );
}

interface Row {
  name: string;
  group?: Schemas["GroupScores"];
  own: Partial<Scores>;
  leftOut?: Partial<Scores>;
}

function rowsOf(part: Breakdown, whole: Scores, leftOut: Partial<Scores>[] = []): Row[] {
  const rows = [
    ...part.groups.map((group) => ({ name: group.name, group, own: group.scores })),
    { name: "Within groups", own: { auroc: part.auroc_within } },
    { name: "All slides", own: whole },
    { name: "The group alone", own: part.alone },
  ];
  return rows.map((row, index) => ({ ...row, leftOut: leftOut[index] }));
}

function figure(title: string, of: (row: Row) => Scores["auroc"] | undefined): Column<Row> {
  function cell(row: Row) {
    const estimate = of(row);
    return estimate && <EstimateText estimate={estimate} />;
  }
  return { title, kind: "number", cell };
}

interface GroupTableProps {
  label: string;
  caption: string;
  part: Breakdown;
  /** Whether its slides are the project's. */
  linked: boolean;
  rows: Row[];
  figures: Column<Row>[];
}

function GroupTable({ label, caption, part: { column }, linked, rows, figures }: GroupTableProps) {
  const { scheme } = useProject();
  const keptValues = useKeptColumns().find(({ heading }) => heading === column)?.values;

  function name({ name, group }: Row) {
    if (!group) return <b>{name}</b>;
    const isPlace = column === "Site" || column === "Scanner";
    const listed = isPlace ? !group.folded && name !== NOT_RECORDED : keptValues?.includes(name);
    const query = isPlace ? { [column.toLowerCase()]: name } : { column, value: name };
    return linked && listed ? (
      <CellLink to={`slides?${new URLSearchParams(query)}`}>{name}</CellLink>
    ) : (
      name
    );
  }

  const counts: Column<Row>[] =
    scheme.classes.length > MAX_CLASS_COLUMNS
      ? [{ title: "Slides", cell: ({ group }) => group?.labels.reduce((a, b) => a + b) ?? "" }]
      : scheme.classes.map((each, index) => ({
          title: `Labelled ${shortClassName(scheme, each)}`,
          cell: ({ group }) => group?.labels[index] ?? "",
        }));
  return (
    <div>
      <Text size="sm" fw={500}>
        {caption}
      </Text>
      <DataTable
        label={label}
        rows={rows}
        columns={[
          { title: column, kind: "prose", cell: name },
          ...counts.map((count) => ({ ...count, kind: "number" as const })),
          ...figures,
        ]}
      />
    </div>
  );
}
