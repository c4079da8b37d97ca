import { Button, Group } from "@mantine/core";
import { useMemo, useState } from "react";
import type { Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { KeyCap } from "@/keys/KeyHelp";
import { useKeys } from "@/keys/useKeys";
import type { Microscope } from "../Microscope";
import { Overlay } from "../Overlay";
import type { Point } from "../scale";
import { attentionField, type Patch, probabilityField } from "./field";
import { Legend } from "./Legend";
import { FAINTEST, suspiciousPlaces } from "./places";
import { Tint } from "./Tint";

/** How many patches' sides fit across the screen when a place is shown. */
const SIDES_IN_VIEW = 2.5;

interface ModelMapProps {
  microscope: Microscope;
  model: Schemas["ModelOpinion"];
  /** Without the tint, the places can still be stepped through. */
  tinted: boolean;
  /** Told of a place that the model has wrong, and as which class if one is shown alone. */
  onWrong?: (at: Point, label: string | undefined) => void;
}

export function ModelMap({ microscope, model, tinted, onWrong }: ModelMapProps) {
  const { attention: patches, map } = model;
  const [only, setOnly] = useState<number | null>(null);
  const [step, setStep] = useState<number | null>(null);
  const field = useMemo(
    () => (map ? probabilityField(patches, map, only) : attentionField(patches)),
    [patches, map, only],
  );
  const places = useMemo(() => (map ? suspiciousPlaces(field) : []), [map, field]);
  const place = step === null ? undefined : places[step];

  function stepBy(direction: 1 | -1) {
    const next = ((step ?? (direction > 0 ? -1 : 0)) + direction + places.length) % places.length;
    const patch = places[next]?.patch;
    if (!patch) return;
    setStep(next);
    microscope.lookAt(centreOf(patch), SIDES_IN_VIEW * patch.size_level0);
  }

  function markWrong() {
    const framed = place && centreOf(place.patch);
    const at = framed && microscope.shows(framed) ? framed : microscope.aim;
    onWrong?.(at, only === null ? undefined : map?.[only]?.name);
  }

  const next = {
    keys: ["n"],
    does: "Next suspicious place; with Shift, the one before",
    run: (_: string, { shiftKey }: KeyboardEvent) => stepBy(shiftKey ? -1 : 1),
  };
  const wrong = { keys: ["i"], does: "The map is wrong at this place", run: markWrong };
  useKeys("Slide", map ? [next, ...(onWrong ? [wrong] : [])] : []);

  return (
    <>
      <Tint microscope={microscope} field={field} hidden={!tinted} />
      {place && (
        <Overlay microscope={microscope}>
          <Frame patch={place.patch} />
        </Overlay>
      )}
      <Legend
        model={model}
        only={only}
        onOnly={(chosen) => {
          setOnly(chosen);
          setStep(null);
        }}
      >
        {map && (
          <output aria-label="Suspicious place">
            {place &&
              `Place ${places.indexOf(place) + 1} of ${places.length}: ` +
                `${formatPercent(place.probability)}, ${map[place.classIndex]?.name}`}
            {places.length === 0 && `No place reaches ${formatPercent(FAINTEST)}.`}
          </output>
        )}
        {places.length > 0 && (
          <Group gap={4}>
            <Action keyName="n" onClick={() => stepBy(1)}>
              {place ? "Next place" : "Most suspicious place"}
            </Action>
            {place && onWrong && (
              <Action keyName="i" onClick={markWrong}>
                Wrong here
              </Action>
            )}
          </Group>
        )}
      </Legend>
    </>
  );
}

function Action(props: { keyName: string; onClick: () => void; children: string }) {
  return (
    <Button
      size="compact-xs"
      variant="default"
      rightSection={<KeyCap name={props.keyName} />}
      onClick={props.onClick}
    >
      {props.children}
    </Button>
  );
}

function Frame({ patch: { x_level0: x, y_level0: y, size_level0: size } }: { patch: Patch }) {
  const square = `M${x},${y}h${size}v${size}h${-size}Z`;
  return (
    <g data-testid="place">
      <path d={square} stroke="#1b1f24" strokeWidth={4} />
      <path d={square} stroke="#fff" strokeWidth={2} strokeDasharray="8 6" />
    </g>
  );
}

function centreOf({ x_level0: x, y_level0: y, size_level0: size }: Patch): Point {
  return [x + size / 2, y + size / 2];
}
