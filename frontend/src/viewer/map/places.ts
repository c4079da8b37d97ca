import type { Field, Patch } from "./field";

export const FAINTEST = 0.02;
const MOST_PLACES = 30;
/** In sides, between the corners of patches that touch. */
const TOUCHING = 1.25;

export interface Place {
  patch: Patch;
  probability: number;
  classIndex: number;
}

/** The best patch of each focus, likeliest first. A focus runs on while it is half as likely. */
export function suspiciousPlaces({ patches, strengths, classes }: Field): Place[] {
  const strength = (index: number) => strengths[index] as number;
  const candidates = [...patches.keys()].filter((index) => strength(index) >= FAINTEST);
  candidates.sort((one, other) => strength(other) - strength(one));
  const neighboursOf = neighbours(patches, candidates);
  const taken = new Set<number>();
  const places: Place[] = [];
  for (const peak of candidates) {
    if (places.length === MOST_PLACES) break;
    if (taken.has(peak)) continue;
    places.push({
      patch: patches[peak] as Patch,
      probability: strength(peak),
      classIndex: classes[peak] as number,
    });
    const focus = [peak];
    for (const member of focus) {
      for (const next of neighboursOf(member)) {
        if (!taken.has(next) && strength(next) >= strength(peak) / 2) focus.push(next);
        taken.add(next);
      }
    }
  }
  return places;
}

function neighbours(patches: Patch[], among: number[]): (index: number) => number[] {
  const reach = TOUCHING * (patches[0]?.size_level0 ?? 1);
  const keyOf = ({ x_level0: x, y_level0: y }: Patch) =>
    Math.floor(y / reach) * 2 ** 15 + Math.floor(x / reach);
  const around = [-1, 0, 1].flatMap((down) => [-1, 0, 1].map((right) => down * 2 ** 15 + right));
  const squares = new Map<number, number[]>();
  for (const index of among) {
    const key = keyOf(patches[index] as Patch);
    squares.set(key, [...(squares.get(key) ?? []), index]);
  }
  return (index) => {
    const own = patches[index] as Patch;
    const found: number[] = [];
    for (const step of around) {
      for (const other of squares.get(keyOf(own) + step) ?? []) {
        const { x_level0: x, y_level0: y } = patches[other] as Patch;
        const apart = Math.max(Math.abs(x - own.x_level0), Math.abs(y - own.y_level0));
        if (apart <= reach) found.push(other);
      }
    }
    return found;
  };
}
