import { Button, Text, Title, UnstyledButton } from "@mantine/core";
import { useSet } from "@mantine/hooks";
import {
  type ComponentProps,
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  useRef,
} from "react";
import { KeyCap, KeyHelp } from "@/keys/KeyHelp";
import { dropFocus, useKeys } from "@/keys/useKeys";
import type { Marks } from "@/viewer/marks";
import { Viewer } from "@/viewer/Viewer";
import { CompanionButtons, CompanionViewer, useCompanions } from "./Companions";
import { Guide } from "./Guide";
import classes from "./Workstation.module.css";

interface WorkstationProps {
  title: string;
  /** At the right of the title. */
  aside?: ReactNode;
  footer?: ReactNode;
  slideId: string;
  /** Drawn out of sight, so that moving on takes no time. */
  upcomingSlideId?: string;
  marks: Marks;
  wide?: boolean;
  /** The form, told whether its slide can be seen yet. */
  children: (drawn: boolean) => ReactNode;
}

/** A slide that fills the screen, and a panel beside it. */
export function Workstation(props: WorkstationProps) {
  const { title, slideId, upcomingSlideId = slideId } = props;
  const drawn = useSet<string>();
  const companions = useCompanions(slideId, upcomingSlideId);
  return (
    <div
      className={classes.workstation}
      data-wide={props.wide}
      onMouseDownCapture={clickWithoutFocus}
    >
      <title>{`${title} · pathal`}</title>
      <div className={classes.stages}>
        <div className={classes.stage}>
          {[...new Set([slideId, upcomingSlideId])].map((id) => (
            <div key={id} className={classes.slide} inert={id !== slideId}>
              <Viewer
                slideId={id}
                standby={id !== slideId}
                onDrawn={(now) => (now ? drawn.add(id) : drawn.delete(id))}
                {...props.marks}
              />
            </div>
          ))}
        </div>
        <CompanionViewer {...companions} />
      </div>
      <div className={classes.panel}>
        <div className={classes.heading}>
          <Title order={1} size="h3">
            {title}
          </Title>
          <Guide />
          <Text component="div" size="xs" c="dimmed">
            {props.aside}
          </Text>
        </div>
        <CompanionButtons {...companions} />
        {props.children(drawn.has(slideId))}
        <div className={classes.footer}>
          <div style={{ minWidth: 0 }}>{props.footer}</div>
          <KeyHelp />
        </div>
      </div>
    </div>
  );
}

function clickWithoutFocus(event: MouseEvent) {
  if (!(event.target instanceof Element) || !event.target.closest("button")) return;
  event.preventDefault();
  dropFocus();
}

interface PanelFormProps {
  /** The scrolling part: a block for each column that a tablet shows side by side. */
  children: ReactNode;
  /** Stays in sight above the button. */
  pinned?: ReactNode;
  action: string;
  /** Absent while there is nothing to submit. */
  onSubmit?: () => void;
}

/** The body of the panel, with the one button that Enter presses. */
export function PanelForm({ children, pinned, action, onSubmit }: PanelFormProps) {
  const scroller = useRef<HTMLDivElement>(null);
  useKeys("Finish", [{ keys: ["Enter"], does: action, run: () => onSubmit?.() }]);
  useKeys("Details", [
    {
      keys: ["PageUp", "PageDown"],
      does: "Scroll the panel",
      repeats: true,
      run: (key) => scroller.current?.scrollBy({ top: key === "PageUp" ? -240 : 240 }),
    },
  ]);

  function onKeyInField(event: KeyboardEvent) {
    const field = event.target as HTMLElement;
    if (!field.matches("textarea, input") || event.nativeEvent.isComposing) return;
    if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
    event.preventDefault();
    field.blur();
    if (event.key === "Enter") onSubmit?.();
  }

  return (
    <form
      style={{ display: "contents" }}
      onKeyDown={onKeyInField}
      onSubmit={(event) => event.preventDefault()}
    >
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div ref={scroller} className={classes.scroller} tabIndex={0}>
        {children}
      </div>
      {pinned}
      <div className={classes.actions}>
        <Button
          fullWidth
          disabled={!onSubmit}
          onClick={onSubmit}
          rightSection={<KeyCap name="Enter" />}
        >
          {action}
        </Button>
      </div>
    </form>
  );
}

interface ChoiceButtonProps extends ComponentProps<"button"> {
  chosen: boolean;
  /** The digits typed so far lead towards it. */
  near?: boolean;
  keyName?: string;
}

export function ChoiceButton({ children, chosen, near, keyName, ...button }: ChoiceButtonProps) {
  return (
    <UnstyledButton {...button} className={classes.choice} aria-pressed={chosen} data-near={near}>
      {children}
      {keyName && <KeyCap name={keyName} />}
    </UnstyledButton>
  );
}

interface ReadoutProps {
  main?: string;
  detail?: string;
  complete: boolean;
}

/** What Enter would record, large enough to check without leaving the slide. */
export function Readout({ main, detail, complete }: ReadoutProps) {
  return (
    <output className={classes.readout} data-complete={complete} aria-label="Your answer">
      <b>{main}</b> <span>{detail}</span>
    </output>
  );
}
