import { ActionIcon, AngleSlider, Button, Divider, Popover, Stack, Tooltip } from "@mantine/core";
import { type Icon, IconFocusCentered, IconRotateClockwise } from "@tabler/icons-react";
import { useKeys } from "@/keys/useKeys";
import { useStore } from "@/store";
import type { Microscope } from "./Microscope";
import { describeZoom, nextZoom, scaleBar, zoomSteps } from "./scale";
import classes from "./Viewer.module.css";

/** The digits belong to grading, so the objectives take the row below them. */
const STEP_KEYS = ["q", "w", "e", "r", "t"];
const ARROWS: Record<string, [right: number, down: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export interface Toggle {
  name: string;
  key: string;
  icon: Icon;
  on: boolean;
  flip: () => void;
}

export function Toolbar({ microscope, toggles }: { microscope: Microscope; toggles: Toggle[] }) {
  const { mpp } = microscope.pyramid;
  const steps = zoomSteps(mpp);

  useKeys("Slide", [
    {
      keys: Object.keys(ARROWS),
      does: "Move; with Shift, a whole field",
      repeats: true,
      run(key, { shiftKey, repeat }) {
        const [right, down] = ARROWS[key] ?? [0, 0];
        const share = repeat ? 0.04 : shiftKey ? 0.9 : 0.2;
        microscope.panBy(right * share, down * share);
      },
    },
    {
      keys: STEP_KEYS,
      does: steps.map((step) => step.name).join(", "),
      run: (key) => microscope.zoomTo(steps[STEP_KEYS.indexOf(key)]?.zoom ?? 1),
    },
    {
      keys: ["+", "=", "-"],
      shown: ["+", "−"],
      does: "One step in or out",
      run: (key) => microscope.zoomTo(nextZoom(microscope.targetZoom, mpp, key === "-" ? -1 : 1)),
    },
    { keys: ["f"], does: "Fit the whole slide", run: () => microscope.fit() },
    {
      keys: ["[", "]"],
      does: "Rotate; or drag with Shift",
      repeats: true,
      run: (key) => microscope.rotateBy(key === "[" ? -15 : 15),
    },
    ...toggles.map(({ name, key, flip }) => ({ keys: [key], does: name, run: flip })),
  ]);

  return (
    <div className={classes.toolbar} role="toolbar" aria-label="Slide tools">
      <Tool
        name="Fit the whole slide"
        keyName="f"
        icon={IconFocusCentered}
        onClick={() => microscope.fit()}
      />
      <ZoomButtons microscope={microscope} />
      <Divider orientation="vertical" mx={4} />
      <Rotation microscope={microscope} />
      {toggles.map(({ name, key, icon, on, flip }) => (
        <Tool key={key} name={name} keyName={key} icon={icon} pressed={on} onClick={flip} />
      ))}
    </div>
  );
}

interface ToolProps {
  name: string;
  keyName: string;
  icon: Icon;
  pressed?: boolean;
  onClick: () => void;
}

function Tool({ name, keyName, icon: Picture, pressed, onClick }: ToolProps) {
  return (
    <Tooltip label={`${name} (${keyName.toUpperCase()})`}>
      <ActionIcon size={30} {...look(pressed)} aria-label={name} onClick={onClick}>
        <Picture size={18} stroke={1.7} />
      </ActionIcon>
    </Tooltip>
  );
}

function look(pressed: boolean | undefined) {
  const colours = pressed ? { variant: "light" } : { variant: "subtle", color: "gray" };
  return { ...colours, "aria-pressed": pressed };
}

export function ZoomButtons({ microscope }: { microscope: Microscope }) {
  const zoom = useStore(microscope.pose)?.zoom ?? 0;
  return zoomSteps(microscope.pyramid.mpp).map((step) => (
    <Button
      key={step.name}
      size="xs"
      px={8}
      {...look(Math.abs(zoom / step.zoom - 1) < 0.02)}
      onClick={() => microscope.zoomTo(step.zoom)}
    >
      {step.name}
    </Button>
  ));
}

function Rotation({ microscope }: { microscope: Microscope }) {
  const degrees = Math.round(useStore(microscope.pose)?.degrees ?? 0) % 360;
  return (
    <Popover shadow="sm" trapFocus>
      <Popover.Target>
        <ActionIcon size={30} variant="subtle" color="gray" aria-label="Rotate">
          <IconRotateClockwise size={18} stroke={1.7} />
        </ActionIcon>
      </Popover.Target>
      <Popover.Dropdown p="xs">
        <Stack gap="xs" align="center">
          <AngleSlider
            aria-label="Rotation in degrees"
            size={84}
            thumbSize={12}
            value={degrees}
            formatLabel={(value) => `${value}°`}
            onChange={(value) => microscope.rotateTo(value)}
          />
          <Button size="compact-xs" variant="default" onClick={() => microscope.rotateTo(0)}>
            Upright
          </Button>
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}

export function ScaleBar({ microscope }: { microscope: Microscope }) {
  const pose = useStore(microscope.pose);
  if (!pose) return null;
  const { mpp } = microscope.pyramid;
  const bar = scaleBar(pose.zoom, mpp, 130);
  const degrees = Math.round(pose.degrees) % 360;
  return (
    <div className={classes.scale} data-testid="scale">
      <b>{describeZoom(pose.zoom, mpp)}</b>
      <span className={classes.bar} style={{ width: bar.widthPx }}>
        {bar.text}
      </span>
      {mpp && pose.zoom > 1.25 && <span>digital zoom</span>}
      {degrees !== 0 && <span>{degrees}°</span>}
    </div>
  );
}
