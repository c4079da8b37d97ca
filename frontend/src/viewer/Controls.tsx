import { IconFlame, IconLasso, IconMap, IconRuler2 } from "@tabler/icons-react";
import { useEffect, useEffectEvent, useState } from "react";
import type { Schemas } from "@/api/client";
import { useKeys } from "@/keys/useKeys";
import type { Microscope } from "./Microscope";
import { Attention, Outline, Overlay, RulerLength } from "./Overlay";
import { Overview } from "./Overview";
import { toRegion } from "./regions";
import type { Point } from "./scale";
import { ScaleBar, type Toggle, Toolbar } from "./Toolbar";
import classes from "./Viewer.module.css";

export interface Marks {
  /** The model's attention, which the reader can switch off. */
  attention?: Schemas["AttendedPatch"][];
  /** Polygons in full-resolution pixels. */
  regions?: Point[][];
  /** Offers the marking tool. */
  onMark?: (region: Point[]) => void;
}

type PenName = "ruler" | "region";

const PEN_HINTS = {
  ruler: "Drag to measure.",
  region: "Drag round a region to mark it.",
};

interface ControlsProps extends Marks {
  microscope: Microscope;
  slideId: string;
}

/** Everything that lies over the slide. */
export function Controls({ microscope, slideId, attention, regions, onMark }: ControlsProps) {
  const [penName, setPenName] = useState<PenName | null>(null);
  const [path, setPath] = useState<Point[]>([]);
  const [showOverview, setShowOverview] = useState(
    microscope.pyramid.width > 1024 || microscope.pyramid.height > 1024,
  );
  const [showAttention, setShowAttention] = useState(true);

  function takePen(name: PenName | null) {
    setPenName(name);
    setPath([]);
  }

  const putDown = {
    keys: ["Escape", "Ctrl+z"],
    does: "Put the tool down",
    run: () => takePen(null),
  };
  useKeys("Details", penName ? [putDown] : []);

  const lift = useEffectEvent((drawn: Point[]) => {
    if (penName !== "region") return;
    const region = toRegion(drawn, microscope.pyramid);
    if (region) onMark?.(region);
    takePen(null);
  });

  useEffect(() => {
    microscope.takePen(penName && { move: setPath, lift });
    return () => microscope.takePen(null);
  }, [microscope, penName]);

  const pen = (name: PenName) => ({
    on: penName === name,
    flip: () => takePen(penName === name ? null : name),
  });
  const toggles: Toggle[] = [{ name: "Ruler", key: "l", icon: IconRuler2, ...pen("ruler") }];
  if (onMark) toggles.push({ name: "Mark a region", key: "m", icon: IconLasso, ...pen("region") });
  toggles.push({
    name: "Overview",
    key: "o",
    icon: IconMap,
    on: showOverview,
    flip: () => setShowOverview(!showOverview),
  });
  // A plain image is a single patch, whose attention says nothing.
  const patches = attention && attention.length > 1 ? attention : null;
  if (patches) {
    toggles.push({
      name: "Model's attention",
      key: "h",
      icon: IconFlame,
      on: showAttention,
      flip: () => setShowAttention(!showAttention),
    });
  }

  const [start, end] = [path[0], path.at(-1)];
  const ruler: [Point, Point] | null = penName === "ruler" && start && end ? [start, end] : null;
  return (
    <>
      <Overlay microscope={microscope}>
        {patches && showAttention && <Attention microscope={microscope} patches={patches} />}
        {regions?.map((region) => (
          <Outline key={region.join()} points={region} closed />
        ))}
        {path.length > 0 && <Outline points={ruler ?? path} />}
      </Overlay>
      {ruler && <RulerLength microscope={microscope} ends={ruler} />}
      <Toolbar microscope={microscope} toggles={toggles} />
      {penName && path.length === 0 && <div className={classes.notice}>{PEN_HINTS[penName]}</div>}
      <ScaleBar microscope={microscope} />
      <Overview microscope={microscope} slideId={slideId} hidden={!showOverview} />
    </>
  );
}
