import { NativeSelect } from "@mantine/core";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { Loaded } from "@/components/states";
import { Card, CardPair, Hint } from "../shared/Card";
import { EstimateText } from "../shared/figures";
import { useKeptColumns } from "../shared/keptColumns";
import { CellLink } from "../shared/links";
import { useProjectParams } from "../shared/queries";
import { DataTable } from "../table/DataTable";
import type { HeldOut } from "./HeldOutScore";

type Scores = Record<string, Schemas["Score"]>;

/** With the `round` whose test score it is, also by any other column of the manifest. */
export function BreakdownCards({ result, round }: { result: HeldOut; round: number | null }) {
  return (
    <CardPair>
      <Breakdown by="Site" scores={result.by_site} />
      <Breakdown by="Scanner" scores={result.by_scanner} />
      {round !== null && <ByKeptColumn round={round} />}
    </CardPair>
  );
}

function Breakdown({ by, scores }: { by: "Site" | "Scanner"; scores: Scores }) {
  const noun = by.toLowerCase();
  return (
    <Card title={`Score by ${noun}`}>
      {Object.keys(scores).length === 0 ? (
        <Hint>
          No {noun} has a score of its own. That takes a {noun} column in the manifest, and graded
          slides from it.
        </Hint>
      ) : (
        <ScoreTable by={by} scores={scores} filter={(name) => ({ [noun]: name })} />
      )}
    </Card>
  );
}

function ByKeptColumn({ round }: { round: number }) {
  const kept = useKeptColumns();
  const [column, setColumn] = useState("");
  const path = { ...useProjectParams().path, number: round };
  const found = api.useQuery(
    "get",
    "/api/v1/projects/{name}/rounds/{number}/scores",
    { params: { path, query: { column } } },
    { enabled: column !== "" },
  );
  if (kept.length === 0) return null;
  const values = kept.find(({ heading }) => heading === column)?.values;
  return (
    <Card
      title="Score by another column"
      actions={
        <NativeSelect
          aria-label="Column to score by"
          size="xs"
          maw={190}
          data={[{ value: "", label: "Choose a column" }, ...kept.map(({ heading }) => heading)]}
          value={column}
          onChange={(event) => setColumn(event.currentTarget.value)}
        />
      }
    >
      {column === "" ? (
        <Hint>Any column that was kept from the manifest.</Hint>
      ) : (
        <Loaded query={found}>
          {({ scores, unscored }) => (
            <>
              <ScoreTable
                by={column}
                scores={scores}
                filter={(value) => (values?.includes(value) ? { column, value } : undefined)}
              />
              {unscored > 0 && (
                <Hint>
                  Left out: {counted(unscored, "slide")} with no value, or with one that has too few
                  for a score.
                </Hint>
              )}
            </>
          )}
        </Loaded>
      )}
    </Card>
  );
}

interface ScoreTableProps {
  by: string;
  scores: Scores;
  /** For the list of a row's slides, if it has one. */
  filter: (name: string) => Record<string, string> | undefined;
}

function ScoreTable({ by, scores, filter }: ScoreTableProps) {
  function link(name: string) {
    const query = filter(name);
    return query ? <CellLink to={`slides?${new URLSearchParams(query)}`}>{name}</CellLink> : name;
  }

  return (
    <DataTable
      label={`Scores by ${by.toLowerCase()}`}
      rows={Object.entries(scores)}
      columns={[
        { title: by, kind: "prose", cell: ([name]) => link(name) },
        { title: "Slides", kind: "number", cell: ([, score]) => score.slides },
        {
          title: "Score (95% interval)",
          kind: "number",
          cell: ([, score]) => <EstimateText estimate={score} />,
        },
      ]}
    />
  );
}
