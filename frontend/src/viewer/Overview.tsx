import { type PointerEvent, useEffect, useRef } from "react";
import { useStore } from "@/store";
import type { Microscope } from "./Microscope";
import { distance, type Point, zoomSteps } from "./scale";
import { thumbnail } from "./thumbnail";
import classes from "./Viewer.module.css";

const MAX_WIDTH_PX = 260;
const MAX_HEIGHT_PX = 170;
/** Brightness of what has not been seen, then of what was seen at each of the lowest steps. */
const UNSEEN = 175;
const SEEN = [205, 232, 255];

interface OverviewProps {
  microscope: Microscope;
  slideId: string;
  hidden: boolean;
}

/** The whole slide, dimmed where the reader has not yet looked closely. */
export function Overview({ microscope, slideId, hidden }: OverviewProps) {
  const { width, height, mpp } = microscope.pyramid;
  const shrink = Math.min(MAX_WIDTH_PX / width, MAX_HEIGHT_PX / height);
  const size = { width: Math.ceil(width * shrink), height: Math.ceil(height * shrink) };
  const canvas = useRef<HTMLCanvasElement>(null);
  const pose = useStore(microscope.pose);

  useEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    context.reset();
    context.scale(shrink, shrink);
    context.fillStyle = grey(UNSEEN);
    context.fillRect(0, 0, 2 * width, 2 * height);
    // Looking again at a lower power must not dim what was seen at a higher one.
    context.globalCompositeOperation = "lighten";
    const steps = zoomSteps(mpp);
    return microscope.pose.subscribe(() => {
      const { zoom = 0, field = [] } = microscope.pose.get() ?? {};
      // What flashes past during a change of objective has not been seen.
      if (Math.abs(zoom / microscope.targetZoom - 1) > 0.02) return;
      const brightness = SEEN.findLast((_, step) => zoom >= 0.98 * (steps[step]?.zoom ?? 0));
      context.fillStyle = grey(brightness ?? UNSEEN);
      context.fill(new Path2D(`M${field.join(" ")}Z`));
    });
  }, [microscope, shrink, width, height, mpp]);

  function steer(event: PointerEvent) {
    if (event.buttons !== 1) return;
    const box = event.currentTarget.getBoundingClientRect();
    microscope.centreOn([(event.clientX - box.left) / shrink, (event.clientY - box.top) / shrink]);
  }

  return (
    <div
      className={classes.overview}
      style={size}
      hidden={hidden}
      role="img"
      aria-label="Overview of the slide, brighter where you have looked"
      onPointerDown={steer}
      onPointerMove={steer}
    >
      <img className={classes.overlay} {...thumbnail(slideId)} alt="" />
      <canvas ref={canvas} className={classes.seen} {...size} />
      <svg className={classes.overlay} viewBox={`0 0 ${width} ${height}`} aria-hidden="true">
        {pose && <Field corners={pose.field} slideWidth={width} slideHeight={height} />}
      </svg>
    </div>
  );
}

/** At high power the field is a speck, so hairlines lead to it. */
function Field(props: { corners: Point[]; slideWidth: number; slideHeight: number }) {
  const [[x0, y0], , [x1, y1]] = props.corners as [Point, Point, Point];
  const [x, y] = [(x0 + x1) / 2, (y0 + y1) / 2];
  const speck = distance([x0, y0], [x1, y1]) < Math.max(props.slideWidth, props.slideHeight) / 15;
  return (
    <g stroke="#0c7c9c">
      <polygon points={props.corners.join(" ")} strokeWidth={2} />
      {speck && <path d={`M0,${y}H${props.slideWidth}M${x},0V${props.slideHeight}`} />}
    </g>
  );
}

function grey(level: number): string {
  return `rgb(${level} ${level} ${level})`;
}
