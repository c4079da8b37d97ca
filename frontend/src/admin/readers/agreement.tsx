import type { Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { EstimateText } from "../shared/figures";
import type { Column } from "../table/DataTable";

export const AGREEMENT_COLUMNS: Column<Schemas["Agreement"]>[] = [
  { title: "Pairs", kind: "number", cell: (row) => row.pairs },
  {
    title: "Same label",
    kind: "number",
    cell: ({ exact }) => (exact === null ? null : formatPercent(exact)),
  },
  {
    title: "Kappa (95% interval)",
    kind: "number",
    cell: ({ kappa, low, high }) =>
      kappa === null ? "Not defined" : <EstimateText estimate={{ value: kappa, low, high }} />,
  },
];
