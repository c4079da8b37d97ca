/** Columns and filters that several tables have. */

import { Button, type ButtonProps } from "@mantine/core";
import type { ComponentProps } from "react";
import { formatTime } from "@/components/format";
import { labelName } from "@/components/labels";
import { useProject } from "@/shell/project";
import classes from "../admin.module.css";
import { CellLink } from "../shared/links";
import { isFinished, useRounds } from "../shared/queries";
import type { Column } from "./DataTable";
import type { Filter } from "./Filters";

export function SlideLink({ id, file }: { id: string; file: string }) {
  return (
    <span className={classes.file} title={file}>
      <CellLink to={`slides/${id}`}>
        <bdi>{file}</bdi>
      </CellLink>
    </span>
  );
}

export const SLIDE: Column<{ slide_id: string; file: string }> = {
  title: "Slide",
  cell: (row) => <SlideLink id={row.slide_id} file={row.file} />,
};

export const PATIENT: Column<{ patient: string | null }> = {
  title: "Patient",
  cell: (row) => row.patient,
};

export const ROUND: Column<{ round: number | null }> = {
  title: "Round",
  kind: "number",
  cell: ({ round }) => round && <CellLink to={`rounds/${round}`}>{round}</CellLink>,
};

export const WHEN: Column<{ created_at: string }> = {
  title: "When",
  cell: (row) => formatTime(row.created_at),
};

export function RowButton(props: ButtonProps & ComponentProps<"button">) {
  return <Button variant="subtle" size="compact-xs" {...props} />;
}

export function useLabelFilter<Name extends string>(name: Name, title: string): Filter<Name> {
  const { scheme } = useProject();
  const words = Object.fromEntries(scheme.classes.map((label) => [label, labelName(scheme, label)]));
  return { name, title, words };
}

export function useRoundFilter(): Filter<"round"> {
  const rounds = useRounds().data?.filter(isFinished) ?? [];
  const words = Object.fromEntries(rounds.map(({ number }) => [number, `Round ${number}`]));
  return { name: "round", title: "Round", words };
}
