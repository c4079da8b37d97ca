import { useMemo } from "react";
import { type Assignment, isFor, isUndo } from "@/outbox/Outbox";
import { useOutbox, useProject } from "@/shell/context";
import { Store, useStore } from "@/store";
import type { Marks } from "@/viewer/Controls";
import { choicesOf } from "./choices";
import { type Answer, type Draft, draftFrom } from "./draft";

/** What is typed into a form, kept through a reload until it is submitted. */
export class SavedForm<Value extends object> extends Store<Value> {
  private closed = false;

  constructor(
    private readonly key: string,
    blank: Value,
  ) {
    super({ ...blank, ...JSON.parse(sessionStorage.getItem(key) ?? "{}") });
  }

  change = (part: Partial<Value>): void => {
    this.set({ ...this.get(), ...part });
    if (!this.closed) sessionStorage.setItem(this.key, JSON.stringify(this.get()));
  };

  /** Hands the form over at most once, however often it is pressed. */
  submit(send: () => void): void {
    if (this.closed) return;
    send();
    this.discard();
  }

  discard(): void {
    this.closed = true;
    sessionStorage.removeItem(this.key);
  }
}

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
    return new SavedForm<Draft>(formKey("draft", assignment), draftFrom(choicesOf(scheme), start));
  }, [assignment]);
  const { regions } = useStore(form);
  const marks: Marks = {
    regions: regions.map((region) => region.points),
    onMark: (points) => form.change({ regions: [...form.get().regions, { points }] }),
  };
  return { form, marks };
}
