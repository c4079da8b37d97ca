import { colourOf, type Field, FULL_OPACITY } from "./field";

const CELLS_PER_SIDE = 6;
const MAX_CELLS = 1_500_000;
const MAX_CELLS_ACROSS = 8192;
/** In sides from a patch's centre. Its value holds up to the first, and has faded by the second. */
const [PLATEAU, REACH] = [0.25, 0.75];

/** A picture of a field, which the browser only has to move and scale. */
export interface Raster {
  leftLevel0: number;
  topLevel0: number;
  cellLevel0: number;
  width: number;
  height: number;
  rgba: Uint8ClampedArray<ArrayBuffer>;
}

/** Neighbours blend at their edges, and patches that overlap are averaged. */
export function rasterise({ patches, strengths, classes }: Field): Raster {
  const frame = frameOf(patches);
  const { leftLevel0, topLevel0, cellLevel0, width, height } = frame;
  // For each cell: red, green and blue times the strength, the strength, and the weight.
  const sums = new Float32Array(5 * width * height);
  const add = (at: number, value: number) => {
    sums[at] = (sums[at] as number) + value;
  };
  patches.forEach(({ x_level0, y_level0, size_level0 }, patch) => {
    const side = Math.max(size_level0 / cellLevel0, 2);
    const x = (x_level0 + size_level0 / 2 - leftLevel0) / cellLevel0 - 0.5;
    const y = (y_level0 + size_level0 / 2 - topLevel0) / cellLevel0 - 0.5;
    const reach = REACH * side;
    const strength = strengths[patch] as number;
    const [red, green, blue] = colourOf(classes[patch] as number);
    for (let row = Math.ceil(y - reach); row < y + reach; row++) {
      for (let column = Math.ceil(x - reach); column < x + reach; column++) {
        const weight = taper((column - x) / side) * taper((row - y) / side);
        const at = 5 * (row * width + column);
        add(at + 4, weight);
        if (strength === 0) continue;
        add(at, weight * strength * red);
        add(at + 1, weight * strength * green);
        add(at + 2, weight * strength * blue);
        add(at + 3, weight * strength);
      }
    }
  });

  const rgba = new Uint8ClampedArray(4 * width * height);
  for (let cell = 0; cell < width * height; cell++) {
    const strength = sums[5 * cell + 3] as number;
    if (strength === 0) continue;
    for (let channel = 0; channel < 3; channel++) {
      rgba[4 * cell + channel] = (sums[5 * cell + channel] as number) / strength;
    }
    rgba[4 * cell + 3] =
      (255 * FULL_OPACITY * strength) / Math.max(sums[5 * cell + 4] as number, 1);
  }
  return { ...frame, rgba };
}

/** Those of neighbours on a grid add up to 1. */
function taper(sides: number): number {
  return Math.min(1, (REACH - Math.abs(sides)) / (REACH - PLATEAU));
}

function frameOf(patches: Field["patches"]): Omit<Raster, "rgba"> {
  let [left, top, right, bottom, side] = [Infinity, Infinity, -Infinity, -Infinity, 1];
  for (const { x_level0: x, y_level0: y, size_level0: size } of patches) {
    [left, top, side] = [Math.min(left, x), Math.min(top, y), Math.max(side, size)];
    [right, bottom] = [Math.max(right, x + size), Math.max(bottom, y + size)];
  }
  const [across, down] = [right - left, bottom - top];
  const cellLevel0 = Math.max(
    side / CELLS_PER_SIDE,
    Math.sqrt((across * down) / MAX_CELLS),
    Math.max(across, down) / MAX_CELLS_ACROSS,
  );
  const margin = CELLS_PER_SIDE / 2;
  return {
    leftLevel0: left - margin * cellLevel0,
    topLevel0: top - margin * cellLevel0,
    cellLevel0,
    width: Math.ceil(across / cellLevel0) + 2 * margin,
    height: Math.ceil(down / cellLevel0) + 2 * margin,
  };
}
