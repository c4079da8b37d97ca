import { memo, type ReactNode, useId } from "react";
import type { Schemas } from "@/api/client";
import { useStore } from "@/store";
import type { Microscope, Pose } from "./Microscope";
import { describeLength, distance, type Point } from "./scale";
import classes from "./Viewer.module.css";

/** Green is the colour that stands out most against haematoxylin and eosin. */
const INK = "#19e07a";

/** Draws its children, given in full-resolution pixels, over the slide. */
export function Overlay({ microscope, children }: { microscope: Microscope; children: ReactNode }) {
  const pose = useStore(microscope.pose);
  const failedTiles = useStore(microscope.failedTiles);
  const hatching = useId();
  if (!pose) return null;
  const { width } = microscope.pyramid;
  return (
    <svg className={classes.overlay} aria-hidden="true">
      <g transform={`translate(${pose.origin}) rotate(${pose.degrees}) scale(${pose.zoom})`}>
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
        {failedTiles.map(({ level, x, y, bounds }) => (
          <rect
            key={`${level}/${x}/${y}`}
            x={bounds.x * width}
            y={bounds.y * width}
            width={bounds.width * width}
            height={bounds.height * width}
            fill={`url(#${hatching})`}
          />
        ))}
        {children}
      </g>
    </svg>
  );
}

/** The tint gives way as the reader zooms in on a patch, and only its frame remains. */
export function Attention(props: { microscope: Microscope; patches: Schemas["AttendedPatch"][] }) {
  const zoom = useStore(props.microscope.pose)?.zoom ?? 0;
  const patchOnScreenPx = zoom * (props.patches[0]?.size_level0 ?? 0);
  return (
    <g data-testid="attention" fillOpacity={Math.min(1, (150 / patchOnScreenPx) ** 2)}>
      <Patches patches={props.patches} />
    </g>
  );
}

const Patches = memo(function Patches({ patches }: { patches: Schemas["AttendedPatch"][] }) {
  const strongest = patches.reduce((most, { weight }) => Math.max(most, weight), Number.MIN_VALUE);
  return patches.map(({ x_level0: x, y_level0: y, size_level0: size, weight }) => (
    <rect
      key={`${x},${y}`}
      x={x}
      y={y}
      width={size}
      height={size}
      fill={`rgb(255 196 0 / ${(0.5 * weight) / strongest})`}
      stroke="#b36b00"
      strokeWidth={1 + (2 * weight) / strongest}
      strokeOpacity={0.2 + (0.8 * weight) / strongest}
      vectorEffect="non-scaling-stroke"
    />
  ));
});

export function Outline({ points, closed }: { points: Point[]; closed?: boolean }) {
  const Shape = closed ? "polygon" : "polyline";
  return (
    <g data-testid={closed ? "region" : undefined}>
      <Shape points={points.join(" ")} stroke="#10261b" strokeWidth={4} />
      <Shape points={points.join(" ")} stroke={INK} strokeWidth={2} />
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
  const [left, top] = toScreen(ends[1], pose);
  return (
    <output className={classes.length} style={{ left, top }} aria-label="Measured length">
      {describeLength(distance(...ends), microscope.pyramid.mpp)}
    </output>
  );
}

function toScreen([x, y]: Point, { origin, degrees, zoom }: Pose): Point {
  const matrix = new DOMMatrix()
    .translate(...origin)
    .rotate(degrees)
    .scale(zoom);
  const onScreen = matrix.transformPoint({ x, y });
  return [onScreen.x, onScreen.y];
}
