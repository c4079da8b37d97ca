import { api, type Schemas } from "@/api/client";
import { counted, formatPercent } from "@/components/format";
import { Loaded } from "@/components/states";
import { Card, Hint } from "../shared/Card";
import { EstimateFigure, EstimateText } from "../shared/figures";
import { pollEvery, useProjectParams } from "../shared/queries";
import { DataTable } from "../table/DataTable";

export function ReviewCard() {
  const summary = api.useQuery(
    "get",
    "/api/v1/projects/{name}/review/summary",
    { params: useProjectParams() },
    { refetchInterval: pollEvery(false) },
  );
  return <Loaded query={summary}>{(loaded) => <Summary {...loaded} />}</Loaded>;
}

function Summary(summary: Schemas["ReviewSummary"]) {
  const { flagged, controls, held_out, audit, error_rate, disputes_settled } = summary;
  const rows = [
    { name: "Flagged", ...flagged },
    { name: "Controls", ...controls },
    ...(held_out.reviewed ? [{ name: "Held out", ...held_out }] : []),
  ];
  if (!(rows.some(({ reviewed }) => reviewed) || audit || disputes_settled)) return null;
  return (
    <Card
      title="Flags against controls"
      description="Controls are unflagged labels, drawn at random and reviewed alike."
    >
      <DataTable
        label="Flags against controls"
        rows={rows}
        columns={[
          { title: "Labels", cell: (row) => row.name },
          { title: "Reviewed", kind: "number", cell: (row) => row.reviewed },
          { title: "Excluded", kind: "number", cell: (row) => row.excluded },
          { title: "Corrected", kind: "number", cell: (row) => row.corrected },
          {
            title: "Wrong (95% interval)",
            kind: "number",
            cell: ({ rate }) => rate && <EstimateText estimate={rate} format={formatPercent} />,
          },
        ]}
      />
      {error_rate ? (
        <EstimateFigure
          name="Estimated share of training labels that were wrong before review"
          estimate={error_rate}
          format={(share) => formatPercent(share, 1)}
        />
      ) : (
        <Hint>
          The error rate is estimated once all of a round's flags, and some controls, have verdicts.
        </Hint>
      )}
      {audit && (
        <Hint>
          <b>Round {audit.round}.</b> {audit.text}
        </Hint>
      )}
      {disputes_settled > 0 && (
        <Hint>Review also settled {counted(disputes_settled, "dispute")}.</Hint>
      )}
    </Card>
  );
}
