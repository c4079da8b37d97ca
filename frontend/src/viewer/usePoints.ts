import { useEffect, useRef } from "react";
import { useKeys } from "@/keys/useKeys";
import type { Microscope } from "./Microscope";
import { isOnSlide, type Mark, type OwnMarks, pixelAt, pointNear } from "./marks";
import type { Point } from "./scale";

/** As far as the two clicks of a double click may lie apart, so that it leaves no point. */
const REACH_PX = 20;
const DOUBLE_CLICK_MS = 500;

/** Pointing by a click or a key. Gives the same for other tools to use. */
export function usePoints(microscope: Microscope, own: OwnMarks | undefined) {
  const removed = useRef<{ mark?: Mark; time: number }>({ time: 0 });

  /** A second time in the same place takes the point away. */
  function point(at: Point, more?: Pick<Mark, "wrong" | "label">, isClick = false) {
    if (!own) return;
    const near = pointNear(own.marks, at, REACH_PX / microscope.targetZoom);
    const { mark, time } = removed.current;
    if (near >= 0) {
      removed.current = { mark: own.marks[near], time: performance.now() };
      own.remove(near);
    } else if (mark && isClick && performance.now() - time < DOUBLE_CLICK_MS) {
      // Zooming in beside a point must not move it.
      own.add({ label: undefined, question: undefined, ...mark });
    } else if (more || isOnSlide(at, microscope.pyramid)) {
      own.add({ points: [pixelAt(at, microscope.pyramid)], ...more });
    }
  }

  useEffect(() => {
    microscope.onClick = (at) => point(at, undefined, true);
    return () => {
      microscope.onClick = null;
    };
  });
  const pointKey = {
    keys: ["p"],
    does: "Point under the mouse, or in the middle; or click",
    run: () => point(microscope.aim),
  };
  useKeys("Slide", own ? [pointKey] : []);

  return point;
}
