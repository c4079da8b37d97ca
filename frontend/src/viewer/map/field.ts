import type { Schemas } from "@/api/client";

export type Patch = Schemas["AttendedPatch"];
export type ClassMap = Schemas["MappedClass"];
export type Colour = readonly [red: number, green: number, blue: number];

/** For each patch, how strongly to tint it, from 0 to 1, and with which class's colour. */
export interface Field {
  patches: Patch[];
  strengths: Float32Array;
  classes: Uint8Array;
}

/** None is the pink or purple of the stain, nor the green of people's marks. */
const COLOURS: Colour[] = [
  [255, 200, 0],
  [0, 170, 255],
  [235, 20, 20],
  [0, 215, 200],
  [255, 120, 0],
  [30, 50, 220],
  [160, 210, 0],
  [110, 70, 20],
];

/** At a probability of 1, so that the tissue still shows. */
export const FULL_OPACITY = 0.62;

export function colourOf(index: number): Colour {
  return COLOURS[index % COLOURS.length] as Colour;
}

/** One class's probability; or else that of any class, in the colour of the likeliest. */
export function probabilityField(patches: Patch[], map: ClassMap[], only: number | null): Field {
  const strengths = new Float32Array(patches.length);
  const classes = new Uint8Array(patches.length);
  const best = new Float32Array(patches.length).fill(-1);
  map.forEach(({ probabilities }, index) => {
    if (only !== null && index !== only) return;
    probabilities.forEach((probability, patch) => {
      strengths[patch] = Math.min(1, (strengths[patch] as number) + probability);
      if (probability <= (best[patch] as number)) return;
      best[patch] = probability;
      classes[patch] = index;
    });
  });
  return { patches, strengths, classes };
}

/** Attention has no scale of its own, so the slide's highest is 1. */
export function attentionField(patches: Patch[]): Field {
  const highest = patches.reduce((most, { weight }) => Math.max(most, weight), Number.MIN_VALUE);
  const strengths = Float32Array.from(patches, ({ weight }) => weight / highest);
  return { patches, strengths, classes: new Uint8Array(patches.length) };
}
