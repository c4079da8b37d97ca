import { Table, UnstyledButton, VisuallyHidden } from "@mantine/core";
import { IconChevronDown, IconChevronUp, IconSelector } from "@tabler/icons-react";
import type { ReactNode } from "react";
import classes from "../admin.module.css";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** Cells stay on one line unless they hold `prose`. An `action` has no visible heading. */
  kind?: "number" | "prose" | "action";
  /** The field by which the server sorts when the heading is pressed. */
  sort?: string;
}

/** `false` stands for a column that this project does not have. */
export type Columns<Row> = (Column<Row> | false)[];

interface DataTableProps<Row> {
  label: string;
  columns: Columns<Row>;
  rows: Row[];
  sorting?: Sorting;
}

interface Sorting {
  /** A field, with a minus before it for descending, or "" for the list's own order. */
  by: string;
  onChange: (by: string) => void;
}

export function DataTable<Row>({ label, columns, rows, sorting }: DataTableProps<Row>) {
  const shown = columns.filter((column) => column !== false);
  return (
    <Scrolling label={label}>
      <Table className={classes.table} aria-label={label} highlightOnHover>
        <Table.Thead>
          <Table.Tr>
            {shown.map(({ title, kind, sort }) =>
              sorting && sort ? (
                <SortingHeading key={title} {...sorting} title={title} kind={kind} field={sort} />
              ) : (
                <Table.Th key={title} data-kind={kind}>
                  {kind === "action" ? <VisuallyHidden>{title}</VisuallyHidden> : title}
                </Table.Th>
              ),
            )}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, index) => (
            <Table.Tr key={keyOf(row, index)}>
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

type HeadingProps = Sorting & { title: string; kind: string | undefined; field: string };

function SortingHeading({ title, kind, field, by, onChange }: HeadingProps) {
  const steps = [
    { by: "", order: "none", Arrow: IconSelector },
    { by: field, order: "ascending", Arrow: IconChevronUp },
    { by: `-${field}`, order: "descending", Arrow: IconChevronDown },
  ] as const;
  const step = steps.find((each) => each.by === by) ?? steps[0];
  const next = steps[steps.indexOf(step) + 1] ?? steps[0];
  return (
    <Table.Th data-kind={kind} aria-sort={step.order}>
      <UnstyledButton className={classes.sorting} onClick={() => onChange(next.by)}>
        {title}
        <step.Arrow size={12} />
      </UnstyledButton>
    </Table.Th>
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

/** A dialog that was opened from a row must never pass to another when the list changes. */
function keyOf(row: unknown, index: number): string {
  const { id, name } = row as { id?: unknown; name?: unknown };
  return id ? String(id) : `${index} ${name}`;
}
