import type { Schemas } from "@/api/client";
import { Card, CardPair, Hint } from "../shared/Card";
import { EstimateText } from "../shared/figures";
import { CellLink } from "../shared/links";
import { DataTable } from "../table/DataTable";
import type { HeldOut } from "./HeldOutScore";

export function BreakdownCards({ result }: { result: HeldOut }) {
  return (
    <CardPair>
      <Breakdown by="Site" scores={result.by_site} />
      <Breakdown by="Scanner" scores={result.by_scanner} />
    </CardPair>
  );
}

interface BreakdownProps {
  by: "Site" | "Scanner";
  scores: Record<string, Schemas["Score"]>;
}

function Breakdown({ by, scores }: BreakdownProps) {
  const noun = by.toLowerCase();
  const rows = Object.entries(scores);
  return (
    <Card title={`Score by ${noun}`}>
      {rows.length === 0 ? (
        <Hint>
          No {noun} has a score of its own. That takes a {noun} column in the manifest, and graded
          slides from it.
        </Hint>
      ) : (
        <DataTable
          label={`Scores by ${noun}`}
          rows={rows}
          columns={[
            {
              title: by,
              kind: "prose",
              cell: ([name]) => (
                <CellLink to={`slides?${new URLSearchParams({ [noun]: name })}`}>{name}</CellLink>
              ),
            },
            { title: "Slides", kind: "number", cell: ([, score]) => score.slides },
            {
              title: "Score (95% interval)",
              kind: "number",
              cell: ([, score]) => <EstimateText estimate={score} />,
            },
          ]}
        />
      )}
    </Card>
  );
}
