import type { Point } from "./scale";

const MAX_POINTS = 200;

/** A freehand path as a polygon of whole pixels inside the slide; null if it encloses nothing. */
export function toRegion(path: Point[], slide: { width: number; height: number }): Point[] | null {
  const stride = Math.ceil(path.length / MAX_POINTS);
  const inside = (value: number, size: number) => Math.round(Math.min(Math.max(value, 0), size));
  const region = path
    .filter((_, index) => index % stride === 0)
    .map(([x, y]): Point => [inside(x, slide.width), inside(y, slide.height)]);
  return signedArea(region) === 0 ? null : region;
}

function signedArea(polygon: Point[]): number {
  return polygon.reduce((sum, [x, y], index) => {
    const [previousX, previousY] = polygon.at(index - 1) as Point;
    return sum + (previousX * y - x * previousY) / 2;
  }, 0);
}
