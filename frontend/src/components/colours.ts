import type { Scheme } from "@/shell/context";

export const SERIES_COLOURS = [
  "#17687d",
  "#e08a1e",
  "#8e5bb5",
  "#3f9c5a",
  "#cf4f5e",
  "#56a8dc",
  "#8a6b4a",
  "#d98cc0",
  "#a3a82c",
  "#6b7580",
];

/** From blue through amber to wine, which stays ordered for people who confuse red and green. */
const GRADE_RAMP = [
  [47, 127, 163],
  [120, 184, 181],
  [222, 193, 88],
  [232, 146, 58],
  [205, 82, 60],
  [133, 35, 74],
];

export function classColour(scheme: Scheme, index: number): string {
  if (scheme.kind === "nominal") return SERIES_COLOURS[index % SERIES_COLOURS.length] as string;
  const place = (index / (scheme.classes.length - 1)) * (GRADE_RAMP.length - 1);
  const [from = [], to = from] = GRADE_RAMP.slice(Math.floor(place));
  const mixed = from.map(
    (level, channel) => level + ((to[channel] ?? level) - level) * (place % 1),
  );
  return `rgb(${mixed.map(Math.round).join(", ")})`;
}
