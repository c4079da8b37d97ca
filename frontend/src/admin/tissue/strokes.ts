import type { Schemas } from "@/api/client";
import { distance, type Point } from "@/viewer/scale";

export type Stroke = Schemas["Stroke"];

const MAX_POINTS = 500;

/** A dragged path in whole pixels, without the points that are too close together to matter. */
export function toStroke(path: Point[], adds: boolean, widthLevel0: number, side: number): Stroke {
  const width = Math.min(Math.max(1, Math.round(widthLevel0)), side);
  const length = path.reduce((sum, point, at) => sum + distance(point, path[at - 1] ?? point), 0);
  const step = Math.max(width / 6, length / MAX_POINTS);
  const near = (value: number) => Math.round(Math.min(Math.max(value, -side), 2 * side));
  const points: Point[] = [];
  for (const [at, [x, y]] of path.entries()) {
    const last = points.at(-1);
    if (!last || at === path.length - 1 || distance(last, [x, y]) >= step) {
      points.push([near(x), near(y)]);
    }
  }
  return { adds, points_level0: points, width_level0: width };
}
