/** The rows of an import's report: problems, changes, and slides that deserve a look. */

import { Paper, Stack, Text, Title } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { Hint } from "../shared/Card";
import { type Columns, DataTable } from "../table/DataTable";
import { PAGE_SIZE, Pager } from "../table/Pager";

const FACTS: Record<Schemas["Change"]["field"], string> = {
  label: "Imported label",
  answer: "Imported answer",
  patient: "Patient",
  case: "Case",
  split: "Set",
  site: "Site",
  scanner: "Scanner",
  stain: "Stain",
  companion: "Stated to be a companion",
  role: "Role",
  mpp: "Scale",
  column: "Column",
  path: "Place",
  features: "Features",
};

const NAMES_SHOWN = 20;

export function ImportLists(report: Schemas["ImportReport"]) {
  // A moved folder has a change for every slide, which must not bury the others.
  const isRoutine = ({ field }: Schemas["Change"]) => Number(["path", "features"].includes(field));
  const changes = [...report.changes].sort((one, other) => isRoutine(one) - isRoutine(other));
  return (
    <>
      <Names
        title="Slides with no patient"
        hint="Each counts as a patient of its own. If some are of one patient, name them now: once a round has put them in different sets, that stays."
        files={report.without_patient}
      />
      <Names
        title="Slides that the manifest omits"
        hint="They are in the project already, and stay as they are."
        files={report.omitted}
      />
      <Rows
        title="Changes"
        rows={changes}
        columns={[
          { title: "File", kind: "prose", cell: ({ file }) => file },
          { title: "What", cell: ({ field, name }) => FACTS[field] + (name ? `: ${name}` : "") },
          { title: "Before", kind: "prose", cell: ({ before }) => before },
          { title: "After", kind: "prose", cell: ({ after }) => after },
        ]}
      />
      <Rows
        title="Problems"
        rows={report.problems}
        columns={[
          { title: "Row", kind: "number", cell: ({ row }) => row?.toString() },
          { title: "File", kind: "prose", cell: ({ file }) => file },
          { title: "Problem", kind: "prose", cell: ({ message }) => message },
        ]}
      />
    </>
  );
}

function Heading({ title, count }: { title: string; count: number }) {
  return (
    <Title order={3} fz="sm">
      {title} ({count.toLocaleString()})
    </Title>
  );
}

function Names({ title, hint, files }: { title: string; hint: string; files: string[] }) {
  if (files.length === 0) return null;
  return (
    <Stack gap={2} style={{ overflowWrap: "anywhere" }}>
      <Heading title={title} count={files.length} />
      <Hint>{hint}</Hint>
      <Text size="sm">
        {files.slice(0, NAMES_SHOWN).join(", ")}
        {files.length > NAMES_SHOWN && ", …"}
      </Text>
    </Stack>
  );
}

interface RowsProps<Row> {
  title: string;
  rows: Row[];
  columns: Columns<Row>;
}

function Rows<Row>({ title, rows, columns }: RowsProps<Row>) {
  const [page, setPage] = useState(1);
  if (rows.length === 0) return null;
  return (
    <Stack gap={6}>
      <Heading title={title} count={rows.length} />
      <Paper>
        <DataTable
          label={title}
          rows={rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)}
          columns={columns}
        />
        <Pager total={rows.length} page={page} onChange={setPage} />
      </Paper>
    </Stack>
  );
}
