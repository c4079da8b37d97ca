import { useEffect, useMemo } from "react";
import { useKeys } from "@/keys/useKeys";
import { type Assignment, isFor, isUndo } from "@/outbox/Outbox";
import { useOutbox, useProject } from "@/shell/context";
import { useStore } from "@/store";
import type { Marks } from "@/viewer/Controls";
import { choicesOf } from "./choices";
import { type Answer, type Draft, draftFrom } from "./draft";
import { SavedForm } from "./SavedForm";

export function formKey(name: string, assignment: Assignment | undefined): string {
  return `pathal.${name}.${assignment?.slide_id}.${assignment?.id}`;
}

/** An assignment's draft. One that comes back, undone or refused, starts from what was sent. */
export function useDraft(assignment: Assignment | undefined, earlier?: Answer) {
  const { scheme } = useProject();
  const outbox = useOutbox();
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new form only for a new assignment
  const form = useMemo(() => {
    const sent = outbox.letters
      .get()
      .findLast((letter) => assignment && isFor(letter, assignment) && !isUndo(letter));
    const start = earlier ?? (sent?.kind === "verdict" ? undefined : sent?.body);
    const key = formKey(earlier ? "correction" : "draft", assignment);
    return new SavedForm<Draft>(key, draftFrom(choicesOf(scheme), start));
  }, [assignment]);
  useAbandonOnLeaving(earlier && form);
  const { regions } = useStore(form);
  const marks: Marks = {
    regions: regions.map((region) => region.points),
    onMark: (points) =>
      form.change({ regions: [...form.get().regions, { points }] }, { alone: true }),
  };
  return { form, marks };
}

/** An edit of an earlier answer outlasts a reload, but not going to another screen. */
export function useAbandonOnLeaving<Value extends object>(edit: SavedForm<Value> | undefined) {
  useEffect(() => {
    edit?.open();
    return () => edit?.discard();
  }, [edit]);
}

/** While there is a change to this form to undo, Ctrl+Z does not reach an earlier slide. */
export function useUndoKey<Value extends object>(form: SavedForm<Value>) {
  const undo = { keys: ["Ctrl+z"], does: "Undo the last change here", run: () => form.undo() };
  useKeys("Details", form.canUndo ? [undo] : []);
}
