import { useDocumentVisibility, useIdle } from "@mantine/hooks";
import { useEffect, useRef } from "react";
import type { Draft } from "./draft";
import type { SavedForm } from "./useDraft";

const PAUSE_AFTER_MS = 2 * 60_000;

/** Whether the reader has touched nothing for that long. */
export function useAway(afterMs: number): boolean {
  return useIdle(afterMs, { initialState: false, events: ["keydown", "pointermove", "wheel"] });
}

/** Reads out the seconds for which the slide has been on the screen, with the reader there. */
export function useStopwatch(form: SavedForm<Draft>, drawn: boolean): () => number {
  const away = useAway(PAUSE_AFTER_MS);
  const running = useDocumentVisibility() === "visible" && drawn && !away;
  const read = useRef(() => form.get().seconds);

  useEffect(() => {
    if (!running) return;
    const [before, started] = [form.get().seconds, performance.now()];
    read.current = () => Math.round(10 * before + (performance.now() - started) / 100) / 10;
    const pause = () => {
      form.change({ seconds: read.current() });
      read.current = () => form.get().seconds;
    };
    window.addEventListener("pagehide", pause);
    return () => {
      window.removeEventListener("pagehide", pause);
      pause();
    };
  }, [form, running]);

  return () => read.current();
}
