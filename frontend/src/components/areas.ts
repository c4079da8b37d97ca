import type { Schemas } from "@/api/client";
import { formatArea, formatShare } from "./format";

type Areas = Schemas["Areas"];

export function describeSize(share: number, mm2: number | null | undefined): string {
  return formatShare(share) + (mm2 ? ` (${formatArea(mm2)})` : "");
}

/** A sentence for each figure about the tumour as a whole that was measured. */
export function describeTumour({ tumour_length_mm: length, percent_pattern_4: share }: Areas) {
  return [
    length !== null && `Tumour length ${length.toFixed(1)} mm.`,
    share !== null && `Pattern 4 is ${share.toFixed(0)}% of the tumour.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function describeAreas(areas: Areas | null): string | null {
  if (!areas) return null;
  const found = areas.classes.slice(1).filter(({ share }) => share > 0);
  if (found.length === 0) return areas.classes.length > 0 ? "None found" : areas.withheld;
  const sizes = found.map(({ name, share, mm2 }) => `${name} ${describeSize(share, mm2)}`);
  return `${sizes.join(", ")}. ${describeTumour(areas)}`;
}
