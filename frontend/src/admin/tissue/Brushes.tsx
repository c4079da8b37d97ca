import { IconEye } from "@tabler/icons-react";
import { useEffect, useEffectEvent, useState } from "react";
import type { Microscope } from "@/viewer/Microscope";
import { Overlay } from "@/viewer/Overlay";
import type { Point } from "@/viewer/scale";
import { ScaleBar, Toolbar } from "@/viewer/Toolbar";
import { COLOURS } from "./legend";
import { type Stroke, toStroke } from "./strokes";
import classes from "./tissue.module.css";

export type Tool = "move" | "add" | "remove";

interface BrushesProps {
  microscope: Microscope;
  picture: string;
  strokes: Stroke[];
  tool: Tool;
  /** On the screen, so that zooming in makes the brush finer. */
  brushPx: number;
  onPaint: (stroke: Stroke) => void;
}

/** What lies over the slide while it is corrected: what was found, and the strokes. */
export function Brushes({ microscope, picture, strokes, tool, brushPx, onPaint }: BrushesProps) {
  const { width, height } = microscope.pyramid;
  const [wet, setWet] = useState<Stroke | null>(null);
  const [showFound, setShowFound] = useState(true);

  const along = useEffectEvent((path: Point[]) => {
    const widthLevel0 = brushPx / microscope.targetZoom;
    const side = Math.max(width, height);
    return path.length > 0 ? toStroke(path, tool === "add", widthLevel0, side) : null;
  });
  const lift = useEffectEvent((path: Point[]) => {
    const stroke = along(path);
    if (stroke) onPaint(stroke);
    setWet(null);
  });

  useEffect(() => {
    if (tool === "move") return;
    microscope.takePen({ move: (path) => setWet(along(path)), lift, tap: (at) => lift([at]) });
    return () => microscope.takePen(null);
  }, [microscope, tool]);

  const found = {
    name: "Show what was found",
    key: "h",
    icon: IconEye,
    on: showFound,
    flip: () => setShowFound(!showFound),
  };
  return (
    <>
      <Overlay microscope={microscope}>
        {showFound && (
          <image
            data-testid="found"
            href={picture}
            width={width}
            height={height}
            preserveAspectRatio="none"
          />
        )}
        {/* Seen through as one, so that a later stroke hides an earlier one. */}
        <g className={classes.strokes} opacity={0.45}>
          {[...strokes, ...(wet ? [wet] : [])].map((stroke, order) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: strokes are known only by their order
            <Mark key={order} {...stroke} />
          ))}
        </g>
      </Overlay>
      <Toolbar microscope={microscope} toggles={[found]} />
      <ScaleBar microscope={microscope} />
    </>
  );
}

function Mark({ adds, points_level0: points, width_level0: width }: Stroke) {
  const Shape = width > 0 ? "polyline" : "polygon";
  return (
    <Shape
      data-testid="stroke"
      // The first point twice, so that a single one is a dot.
      points={[points[0], ...points].join(" ")}
      color={adds ? COLOURS.tissue : "black"}
      stroke="currentColor"
      strokeWidth={width}
    />
  );
}
