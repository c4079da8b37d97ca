import { Table, VisuallyHidden } from "@mantine/core";
import type { ReactNode } from "react";
import classes from "../admin.module.css";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** Cells stay on one line unless they hold `prose`. An `action` has no visible heading. */
  kind?: "number" | "prose" | "action";
}

/** `false` stands for a column that this project does not have. */
export type Columns<Row> = (Column<Row> | false)[];

interface DataTableProps<Row> {
  label: string;
  columns: Columns<Row>;
  rows: Row[];
}

export function DataTable<Row>({ label, columns, rows }: DataTableProps<Row>) {
  const shown = columns.filter((column) => column !== false);
  return (
    <Scrolling label={label}>
      <Table className={classes.table} aria-label={label} highlightOnHover>
        <Table.Thead>
          <Table.Tr>
            {shown.map(({ title, kind }) => (
              <Table.Th key={title} data-kind={kind}>
                {kind === "action" ? <VisuallyHidden>{title}</VisuallyHidden> : title}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: rows hold no state of their own
            <Table.Tr key={index}>
              {shown.map(({ title, cell, kind }) => (
                <Table.Td key={title} data-kind={kind}>
                  {present(cell(row))}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Scrolling>
  );
}

export function Scrolling({ label, children }: { label: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: keys must be able to scroll it
    <section className={classes.scrolling} aria-label={`${label}, scrollable`} tabIndex={0}>
      {children}
    </section>
  );
}

function present(value: ReactNode): ReactNode {
  if (typeof value === "number") return value.toLocaleString();
  return value ?? <span className={classes.missing}>–</span>;
}
