import type { Schemas } from "@/api/client";
import { distance, type Point } from "./scale";

const MAX_POINTS = 200;

/** One point, or an outline, in full-resolution pixels. */
export type Mark = Schemas["NewMark"];
export type ShownMark = Pick<Mark, "wrong" | "label"> & {
  points: number[][];
  holes?: number[][][];
};

/** What lies over a slide. */
export interface Marks {
  /** Its map or attention, which can be switched off. */
  model?: Schemas["ModelOpinion"] | null;
  /** Marks that cannot be changed here. */
  fixed?: ShownMark[];
  /** Offers the marking tools. */
  own?: OwnMarks;
}

export interface OwnMarks {
  marks: Mark[];
  add: (mark: Mark) => void;
  remove: (index: number) => void;
  /** Asks for a click. */
  invitation?: string;
}

interface Size {
  width: number;
  height: number;
}

export function isOnSlide([x, y]: Point, { width, height }: Size): boolean {
  return x >= 0 && y >= 0 && x <= width && y <= height;
}

/** The index of the last point that lies within reach, or -1. */
export function pointNear(marks: Mark[], at: Point, reachLevel0: number): number {
  return marks.findLastIndex(
    ({ points }) => points.length === 1 && distance(points[0] as Point, at) <= reachLevel0,
  );
}

/** The nearest whole pixel of the slide. */
export function pixelAt([x, y]: Point, slide: Size): Point {
  const inside = (value: number, size: number) => Math.round(Math.min(Math.max(value, 0), size));
  return [inside(x, slide.width), inside(y, slide.height)];
}

/** A freehand path as a polygon of whole pixels inside the slide; null if it encloses nothing. */
export function toRegion(path: Point[], slide: Size): Point[] | null {
  const stride = Math.ceil(path.length / MAX_POINTS);
  const region = path.filter((_, index) => index % stride === 0).map((at) => pixelAt(at, slide));
  return signedArea(region) === 0 ? null : region;
}

function signedArea(polygon: Point[]): number {
  return polygon.reduce((sum, [x, y], index) => {
    const [previousX, previousY] = polygon.at(index - 1) as Point;
    return sum + (previousX * y - x * previousY) / 2;
  }, 0);
}
