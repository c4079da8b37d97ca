import { type ReactNode, useId, useMemo } from "react";
import { useStore } from "@/store";
import type { Microscope, Pose } from "./Microscope";
import type { ShownMark } from "./marks";
import { describeLength, distance, type Point } from "./scale";
import classes from "./Viewer.module.css";

/** Green is the colour that stands out most against haematoxylin and eosin. */
const INK = "#19e07a";
const RING = "M-10,0a10,10 0 1 0 20,0a10,10 0 1 0 -20,0";
const CROSS = "M-8,-8L8,8M-8,8L8,-8";

/** Draws its children, given in full-resolution pixels, over the slide. */
export function Overlay({ microscope, children }: { microscope: Microscope; children: ReactNode }) {
  const pose = useStore(microscope.pose);
  if (!pose) return null;
  return (
    <svg className={classes.overlay} aria-hidden="true">
      <g transform={`translate(${pose.origin}) rotate(${pose.degrees}) scale(${pose.zoom})`}>
        {children}
      </g>
    </svg>
  );
}

export function FailedTiles({ microscope }: { microscope: Microscope }) {
  const pose = useStore(microscope.pose);
  const failedTiles = useStore(microscope.tiles.failed);
  const hatching = useId();
  if (!pose) return null;
  const { width } = microscope.pyramid;
  return (
    <Overlay microscope={microscope}>
      <pattern
        id={hatching}
        width={14}
        height={14}
        patternUnits="userSpaceOnUse"
        patternTransform={`scale(${1 / pose.zoom}) rotate(45)`}
      >
        <rect width={14} height={14} fill="#232a33" opacity={0.45} />
        <rect width={1.5} height={14} fill="#f0a030" />
      </pattern>
      {failedTiles.map(({ url, bounds }) => (
        <rect
          key={url}
          x={bounds.x * width}
          y={bounds.y * width}
          width={bounds.width * width}
          height={bounds.height * width}
          fill={`url(#${hatching})`}
        />
      ))}
    </Overlay>
  );
}

/** Outlines are drawn in the slide's pixels, and points keep their size on the screen. */
export function DrawnMarks({ microscope, marks }: { microscope: Microscope; marks: ShownMark[] }) {
  const pose = useStore(microscope.pose);
  const outlines = useMemo(
    () =>
      marks
        .filter(({ points }) => points.length > 1)
        .map(({ points, holes = [], wrong }) => ({
          d: [points, ...holes].map((ring) => `M${ring.join(" ")}Z`).join(""),
          wrong,
        })),
    [marks],
  );
  if (!pose) return null;
  const upright = `rotate(${-pose.degrees}) scale(${1 / pose.zoom})`;
  return (
    <>
      {outlines.map((outline, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: two readers may draw the same, and none has state
        <Ink key={index} testId="region" {...outline} />
      ))}
      {marks
        .filter(({ points }) => points.length === 1)
        .map(({ points, wrong, label }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: as above
          <g key={index} transform={`translate(${points[0]}) ${upright}`}>
            <Ink testId={wrong ? "wrong" : "point"} d={wrong ? CROSS : RING} wrong={wrong} />
            <text x={15} y={4} className={classes.caption}>
              {wrong ? `not ${label ?? "this"}` : label}
            </text>
          </g>
        ))}
    </>
  );
}

export function Ink({ d, wrong, testId }: { d: string; wrong?: boolean; testId?: string }) {
  return (
    <g data-testid={testId}>
      <path d={d} stroke="#10261b" strokeWidth={4} />
      <path d={d} stroke={wrong ? "#fff" : INK} strokeWidth={2} />
    </g>
  );
}

export function RulerLength({
  microscope,
  ends,
}: {
  microscope: Microscope;
  ends: [Point, Point];
}) {
  const pose = useStore(microscope.pose);
  if (!pose) return null;
  const { x: left, y: top } = onScreen(pose).transformPoint({ x: ends[1][0], y: ends[1][1] });
  return (
    <output className={classes.length} style={{ left, top }} aria-label="Measured length">
      {describeLength(distance(...ends), microscope.pyramid.mpp)}
    </output>
  );
}

/** From full-resolution pixels to the screen's. */
export function onScreen({ origin, degrees, zoom }: Pose): DOMMatrix {
  return new DOMMatrix()
    .translate(...origin)
    .rotate(degrees)
    .scale(zoom);
}
