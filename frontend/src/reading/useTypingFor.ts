import { useLayoutEffect } from "react";
import type { Scheme } from "@/shell/context";
import type { SavedForm } from "./SavedForm";

/** Digits stand for a class by its place, so they are cleared when an admin changes the classes. */
export function useTypingFor<Value extends { typed: string; typedFor?: string }>(
  form: SavedForm<Value>,
  scheme: Scheme,
): void {
  const typedFor = scheme.classes.join();
  useLayoutEffect(() => {
    const { typedFor: earlier = typedFor, typed } = form.get();
    form.record({ typedFor, typed: earlier === typedFor ? typed : "" } as Partial<Value>);
  }, [form, typedFor]);
}
