/** Columns and filters that several tables have. */

import { Badge, Text } from "@mantine/core";
import type { Schemas } from "@/api/client";
import { formatTime } from "@/components/format";
import { useProject } from "@/shell/context";
import classes from "../admin.module.css";
import { CellLink } from "../shared/links";
import { isFinished, useRounds } from "../shared/queries";
import { classWords, SPLITS } from "../shared/words";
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
  sort: "file",
  cell: (row) => <SlideLink id={row.slide_id} file={row.file} />,
};

export const PATIENT: Column<{ patient: string | null }> = {
  title: "Patient",
  sort: "patient",
  cell: (row) => row.patient,
};

export const SET: Column<{ split: Schemas["Split"] | null }> = {
  title: "Set",
  cell: ({ split }) => split && SPLITS[split],
};

export const ROUND: Column<{ round: number | null }> = {
  title: "Round",
  sort: "round",
  kind: "number",
  cell: ({ round }) => round && <CellLink to={`rounds/${round}`}>{round}</CellLink>,
};

export const WHEN: Column<{ created_at: string }> = {
  title: "When",
  sort: "created_at",
  cell: (row) => formatTime(row.created_at),
};

/** For a reading or a verdict that a later one has taken the place of. */
export function Replaced({ superseded }: { superseded: boolean }) {
  return (
    superseded && (
      <Badge color="gray" ml="xs">
        Replaced
      </Badge>
    )
  );
}

export const COMMENT: Column<{ comment: string | null }> = {
  title: "Comment",
  kind: "prose",
  cell: ({ comment }) =>
    comment && (
      <Text inherit lineClamp={2} title={comment}>
        {comment}
      </Text>
    ),
};

export const SUPERSEDED: Filter<"superseded"> = {
  name: "superseded",
  title: "Standing",
  words: { false: "Still standing", true: "Replaced" },
};

export function useLabelFilter<Name extends string>(name: Name, title: string): Filter<Name> {
  return { name, title, words: classWords(useProject().scheme) };
}

export function useRoundFilter(): Filter<"round"> {
  const rounds = useRounds().data?.filter(isFinished) ?? [];
  const words = Object.fromEntries(rounds.map(({ number }) => [number, `Round ${number}`]));
  return { name: "round", title: "Round", words };
}
