import { IconFlame, IconLasso, IconMap, IconRuler2 } from "@tabler/icons-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useKeys } from "@/keys/useKeys";
import type { Microscope } from "./Microscope";
import { ModelMap } from "./map/ModelMap";
import { type Marks, toRegion } from "./marks";
import { DrawnMarks, Ink, Overlay, RulerLength } from "./Overlay";
import { Overview } from "./Overview";
import type { Point } from "./scale";
import { ScaleBar, type Toggle, Toolbar } from "./Toolbar";
import { usePoints } from "./usePoints";
import classes from "./Viewer.module.css";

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
export function Controls({ microscope, slideId, model, fixed, own }: ControlsProps) {
  const [penName, setPenName] = useState<PenName | null>(null);
  const [path, setPath] = useState<Point[]>([]);
  const [showOverview, setShowOverview] = useState(
    microscope.pyramid.width > 1024 || microscope.pyramid.height > 1024,
  );
  const [tinted, setTinted] = useState(true);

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
    if (region) own?.add({ points: region });
    takePen(null);
  });

  useEffect(() => {
    microscope.takePen(penName && { move: setPath, lift });
    return () => microscope.takePen(null);
  }, [microscope, penName]);

  const point = usePoints(microscope, own);

  const pen = (name: PenName) => ({
    on: penName === name,
    flip: () => takePen(penName === name ? null : name),
  });
  const toggles: Toggle[] = [{ name: "Ruler", key: "l", icon: IconRuler2, ...pen("ruler") }];
  if (own) toggles.push({ name: "Mark a region", key: "m", icon: IconLasso, ...pen("region") });
  toggles.push({
    name: "Overview",
    key: "o",
    icon: IconMap,
    on: showOverview,
    flip: () => setShowOverview(!showOverview),
  });
  // A plain image is a single patch, whose attention says nothing.
  const shown = model && model.attention.length > 1 ? model : null;
  if (shown) {
    toggles.push({
      name: shown.map ? "Model's map" : "Model's attention",
      key: "h",
      icon: IconFlame,
      on: tinted,
      flip: () => setTinted(!tinted),
    });
  }

  const [start, end] = [path[0], path.at(-1)];
  const ruler: [Point, Point] | null = penName === "ruler" && start && end ? [start, end] : null;
  const hint = penName ? path.length === 0 && PEN_HINTS[penName] : own?.invitation;
  return (
    <>
      {shown && (
        <ModelMap
          microscope={microscope}
          model={shown}
          tinted={tinted}
          onWrong={own && ((at, label) => point(at, { wrong: true, label }))}
        />
      )}
      <Overlay microscope={microscope}>
        {fixed && <DrawnMarks microscope={microscope} marks={fixed} />}
        {own && <DrawnMarks microscope={microscope} marks={own.marks} />}
        {path.length > 0 && <Ink d={`M${(ruler ?? path).join(" ")}`} />}
      </Overlay>
      {ruler && <RulerLength microscope={microscope} ends={ruler} />}
      <Toolbar microscope={microscope} toggles={toggles} />
      <div role="status">{hint && <div className={classes.notice}>{hint}</div>}</div>
      <ScaleBar microscope={microscope} />
      <Overview microscope={microscope} slideId={slideId} hidden={!showOverview} />
    </>
  );
}
