export type Point = [x: number, y: number];

/** By convention a 10× objective shows one micron a pixel, and a 40× one a quarter. */
const OBJECTIVE_AT_ONE_MPP = 10;
const OBJECTIVES = [2, 5, 10, 20, 40];
const PLAIN_ZOOMS = [0.25, 0.5, 1, 2, 4];

/** A `zoom` is screen pixels per full-resolution pixel. */
export interface ZoomStep {
  name: string;
  zoom: number;
}

/** Objectives where the slide's scale is known, and percentages where it is not. */
export function zoomSteps(mpp: number | null): ZoomStep[] {
  const zooms = mpp ? OBJECTIVES.map((power) => (power * mpp) / OBJECTIVE_AT_ONE_MPP) : PLAIN_ZOOMS;
  return zooms.map((zoom) => ({ name: describeZoom(zoom, mpp), zoom }));
}

export function describeZoom(zoom: number, mpp: number | null): string {
  if (!mpp) return `${Math.round(zoom * 100)}%`;
  const power = (zoom * OBJECTIVE_AT_ONE_MPP) / mpp;
  return `${Number(power.toFixed(power < 10 ? 1 : 0))}×`;
}

/** The nearest step in that direction, or past the last one, twice or half the zoom. */
export function nextZoom(zoom: number, mpp: number | null, direction: 1 | -1): number {
  const zooms = zoomSteps(mpp).map((step) => step.zoom);
  const step =
    direction > 0
      ? zooms.find((other) => other > zoom * 1.02)
      : zooms.findLast((other) => other < zoom / 1.02);
  return step ?? zoom * 2 ** direction;
}

export function describeLength(lengthLevel0: number, mpp: number | null): string {
  if (!mpp) return `${Math.round(lengthLevel0).toLocaleString()} px`;
  const microns = Number((lengthLevel0 * mpp).toPrecision(3));
  return microns < 1000 ? `${microns} µm` : `${microns / 1000} mm`;
}

/** The longest round length (1, 2 or 5 times a power of ten) that fits in `maxWidthPx`. */
export function scaleBar(zoom: number, mpp: number | null, maxWidthPx: number) {
  const unitsPerPixel = mpp ?? 1;
  const longest = (maxWidthPx / zoom) * unitsPerPixel;
  const decade = 10 ** Math.floor(Math.log10(longest));
  const round = decade * ([5, 2].find((factor) => factor * decade <= longest) ?? 1);
  const lengthLevel0 = round / unitsPerPixel;
  return { widthPx: lengthLevel0 * zoom, text: describeLength(lengthLevel0, mpp) };
}

export function distance([x0, y0]: Point, [x1, y1]: Point): number {
  return Math.hypot(x1 - x0, y1 - y0);
}
