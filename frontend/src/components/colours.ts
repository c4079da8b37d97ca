import type { Scheme } from "./labels";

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

/** Ordered grades run from teal through amber to dark red; unordered classes just differ. */
export function classColour(scheme: Scheme, index: number): string {
  if (scheme.kind === "nominal") return SERIES_COLOURS[index % SERIES_COLOURS.length] as string;
  const share = index / (scheme.classes.length - 1);
  const hue = 185 - 190 * share ** 0.6;
  return `hsl(${Math.round(hue + 360) % 360}, 62%, ${Math.round(48 - 8 * share ** 3)}%)`;
}
