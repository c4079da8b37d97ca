import { useEffect, useMemo } from "react";
import { useKeys } from "@/keys/useKeys";
import { type Assignment, isFor, isUndo } from "@/outbox/Outbox";
import { useOutbox, useProject } from "@/shell/context";
import { useStore } from "@/store";
import type { Mark, Marks } from "@/viewer/marks";
import { answerText, choicesOf, choiceTyped } from "./choices";
import { type Answer, type Draft, draftFrom } from "./draft";
import { invitationFor, marksIn, usePointing } from "./pointing";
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
  const draft = useStore(form);
  const choice = choiceTyped(choicesOf(scheme), draft.typed);
  function answerTo(question: string, isFirst: boolean) {
    if (isFirst) return choice && answerText(choice);
    const given = draft.fields[question];
    return given === true ? "yes" : given?.toString();
  }
  const invitation = invitationFor(usePointing(), answerTo, draft.marks);
  // Only a point is asked for, so an outline takes no class from the invitation.
  const add = (mark: Mark) =>
    marksIn(form, mark.points.length === 1 ? invitation?.records : undefined).add(mark);
  const marks: Marks = { own: { ...marksIn(form), add, invitation: invitation?.text } };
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
