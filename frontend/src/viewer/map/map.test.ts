import { expect, test } from "vitest";
import { colourOf, FULL_OPACITY, probabilityField } from "./field";
import { suspiciousPlaces } from "./places";
import { type Raster, rasterise } from "./raster";

type Probability = (column: number, row: number) => number;

function field(columns: number, rows: number, classes: Probability[], only: number | null = null) {
  const grid = Array.from({ length: columns * rows }, (_, at) => ({
    column: at % columns,
    row: Math.floor(at / columns),
  }));
  return probabilityField(
    grid.map(({ column, row }) => ({
      x_level0: 100 * column,
      y_level0: 100 * row,
      size_level0: 100,
      weight: 0,
    })),
    classes.map((of) => ({
      name: "",
      probabilities: grid.map(({ column, row }) => of(column, row)),
    })),
    only,
  );
}

function tintAt(raster: Raster, x: number, y: number) {
  const column = Math.floor((x - raster.leftLevel0) / raster.cellLevel0);
  const at = 4 * (Math.floor((y - raster.topLevel0) / raster.cellLevel0) * raster.width + column);
  const [red, green, blue, alpha = 0] = raster.rgba.slice(at, at + 4);
  return { colour: [red, green, blue], probability: alpha / 255 / FULL_OPACITY };
}

test("one patch among 50,000 is tinted by its own probability, not by the slide's highest", () => {
  const one: Probability = (column, row) => (column === 137 && row === 61 ? 0.3 : 0);
  const raster = rasterise(field(250, 200, [one]));
  expect(tintAt(raster, 13_750, 6150).probability).toBeCloseTo(0.3, 1);
  expect(tintAt(raster, 13_850, 6150).probability).toBe(0);
  expect(tintAt(raster, 13_800, 6150).probability).toBeGreaterThan(0.05);
});

test("classes add up in the likeliest's colour, unless one is shown alone", () => {
  const classes = [() => 0.2, () => 0.7];
  const together = tintAt(rasterise(field(3, 3, classes)), 100, 100);
  expect(together.colour).toEqual(colourOf(1));
  expect(together.probability).toBeCloseTo(0.9, 1);
  const alone = tintAt(rasterise(field(3, 3, classes, 0)), 100, 100);
  expect(alone.colour).toEqual(colourOf(0));
  expect(alone.probability).toBeCloseTo(0.2, 1);
});

test("a large focus is one place, so a small one comes next", () => {
  const foci: Probability = (column, row) => {
    if (column < 20) return column === 7 && row === 3 ? 1 : 0.9;
    return column === 30 && row === 5 ? 0.6 : 0.01;
  };
  const places = suspiciousPlaces(field(40, 10, [foci]));
  expect(places.map(({ patch }) => [patch.x_level0, patch.y_level0])).toEqual([
    [700, 300],
    [3000, 500],
  ]);
  expect(suspiciousPlaces(field(40, 10, [() => 0.01]))).toEqual([]);
});
