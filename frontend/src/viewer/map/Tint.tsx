import { useLayoutEffect, useMemo, useRef } from "react";
import { useStore } from "@/store";
import type { Microscope } from "../Microscope";
import { onScreen } from "../Overlay";
import type { Field } from "./field";
import classes from "./map.module.css";
import { rasterise } from "./raster";

/** Painted once, so moving the slide costs the same for any number of patches. */
export function Tint(props: { microscope: Microscope; field: Field; hidden: boolean }) {
  const pose = useStore(props.microscope.pose);
  const canvas = useRef<HTMLCanvasElement>(null);
  const raster = useMemo(() => rasterise(props.field), [props.field]);
  const { leftLevel0, topLevel0, cellLevel0, width, height } = raster;
  useLayoutEffect(() => {
    const picture = new ImageData(raster.rgba, raster.width);
    canvas.current?.getContext("2d")?.putImageData(picture, 0, 0);
  }, [raster]);
  const matrix = pose && onScreen(pose).translate(leftLevel0, topLevel0).scale(cellLevel0);
  return (
    <canvas
      ref={canvas}
      data-testid="tint"
      className={classes.tint}
      hidden={props.hidden || !pose}
      width={width}
      height={height}
      style={{ transform: matrix?.toString() }}
    />
  );
}
