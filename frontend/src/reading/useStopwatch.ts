import { useDocumentVisibility, useIdle } from "@mantine/hooks";
import { useEffect, useRef } from "react";
import type { Draft } from "./draft";
import type { SavedForm } from "./SavedForm";

const PAUSE_AFTER_MS = 2 * 60_000;

/** Whether the reader has touched nothing for that long. */
export function useAway(afterMs: number): boolean {
  return useIdle(afterMs, { initialState: false, events: ["keydown", "pointermove", "wheel"] });
}

/** Reads out the seconds for which the slide has been on the screen, with the reader there. */
export function useStopwatch(form: SavedForm<Draft>, drawn: boolean): () => number {
  const away = useAway(PAUSE_AFTER_MS);
  const running = useDocumentVisibility() === "visible" && drawn && !away;
  const started = useRef<number | null>(null);

  useEffect(() => {
    if (!running) return;
    started.current = performance.now();
    const pause = () => {
      form.record({ seconds: secondsSpent(form, started.current) });
      started.current = null;
    };
    window.addEventListener("pagehide", pause);
    return () => {
      window.removeEventListener("pagehide", pause);
      pause();
    };
  }, [form, running]);

  return () => secondsSpent(form, started.current);
}

function secondsSpent(form: SavedForm<Draft>, started: number | null): number {
  const sincePauseMs = started === null ? 0 : performance.now() - started;
  return Math.round(10 * form.get().seconds + sincePauseMs / 100) / 10;
}
