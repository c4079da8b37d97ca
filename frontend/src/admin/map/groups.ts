import type { Schemas } from "@/api/client";
import { classColour } from "@/components/colours";
import { className } from "@/components/labels";
import type { Scheme } from "@/shell/context";
import { COMPLEXITY_COLOURS, DECISION_COLOURS } from "../shared/colours";
import { COMPLEXITIES, DECISIONS } from "../shared/words";

export type Colouring = "label" | "prediction" | "complexity" | "decision";

/** The map's points that share a colour. */
export interface PointGroup {
  name: string;
  colour: string;
  /** Whether it holds the points that have no value, which are drawn faint and underneath. */
  rest: boolean;
  rows: number[];
}

const WITHOUT: Record<Colouring, string> = {
  label: "No label",
  prediction: "No prediction",
  complexity: "Not rated",
  decision: "Not chosen",
};

export function groupPoints(map: Schemas["RoundMap"], by: Colouring, scheme: Scheme): PointGroup[] {
  const keys: Key[] = [[null, WITHOUT[by], "#c3cad2"], ...keysOf(by, scheme)];
  const values: (string | null)[] = map[by];
  return keys
    .map(([value, name, colour]) => ({
      name,
      colour,
      rest: value === null,
      rows: values.flatMap((each, row) => (each === value ? row : [])),
    }))
    .filter(({ rows }) => rows.length > 0);
}

type Key = [value: string | null, name: string, colour: string];

function keysOf(by: Colouring, scheme: Scheme): Key[] {
  if (by === "complexity") return coded(COMPLEXITIES, COMPLEXITY_COLOURS);
  if (by === "decision") return coded(DECISIONS, DECISION_COLOURS);
  return scheme.classes.map((label, at) => [
    label,
    className(scheme, label),
    classColour(scheme, at),
  ]);
}

function coded<Code extends string>(
  words: Record<Code, string>,
  colours: Record<Code, string>,
): Key[] {
  return (Object.keys(words) as Code[]).map((code) => [code, words[code], colours[code]]);
}
