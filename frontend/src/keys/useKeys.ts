import { createContext, use, useEffect, useRef } from "react";

export interface KeyBinding {
  /** Values of KeyboardEvent.key, letters in lower case. "Ctrl+" also stands for Command. */
  keys: string[];
  /** For the help overlay, which lists exactly the bindings in force. */
  does: string;
  /** What the overlay shows in place of `keys`. */
  shown?: string[];
  /** Whether holding the key down repeats it. Nothing that changes an answer does. */
  repeats?: boolean;
  run: (key: string, event: KeyboardEvent) => void;
}

/** In the order of the help overlay. Of two groups that bind a key, the earlier gets it. */
const TITLES = ["Answer", "Verdict", "Details", "Finish", "Slide", "Help"] as const;

export interface KeyGroup {
  title: (typeof TITLES)[number];
  bindings: KeyBinding[];
}

/** While a dialog or menu is open, only the keys bound inside this context work. */
export const InDialog = createContext(false);

const groups = new Set<{ current: KeyGroup & { inDialog: boolean } }>();

export function keyGroupsInForce(inDialog = false): KeyGroup[] {
  return TITLES.map((title) => ({
    title,
    bindings: [...groups].flatMap(({ current }) =>
      current.title === title && current.inDialog === inDialog ? current.bindings : [],
    ),
  })).filter(({ bindings }) => bindings.length > 0);
}

export function useKeys(title: KeyGroup["title"], bindings: KeyBinding[]): void {
  const inDialog = use(InDialog);
  const group = useRef({ title, bindings, inDialog });
  group.current = { title, bindings, inDialog };

  useEffect(() => {
    groups.add(group);
    window.addEventListener("keydown", onKeyDown); // Only the first call adds it.
    return () => void groups.delete(group);
  }, []);
}

function onKeyDown(event: KeyboardEvent): void {
  const key = nameOf(event);
  const inDialog = document.querySelector("[aria-modal=true], [role=menu]") !== null;
  const binding = keyGroupsInForce(inDialog)
    .flatMap(({ bindings }) => bindings)
    .find(({ keys }) => keys.includes(key));
  if (!binding || event.defaultPrevented || belongsToControl(event)) return;
  event.preventDefault();
  if (event.repeat && !binding.repeats) return;
  if (!inDialog) dropFocus();
  binding.run(key, event);
}

/** A button that kept the focus would take the next Enter, which is meant to submit. */
export function dropFocus(): void {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

function nameOf(event: KeyboardEvent): string {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // Many layouts type [ and ] with AltGr, which Windows reports as Ctrl and Alt together.
  if (event.getModifierState("AltGraph")) return key;
  if (event.ctrlKey || event.metaKey) return `Ctrl+${key}`;
  return event.altKey ? `Alt+${key}` : key;
}

function belongsToControl({ key, target }: KeyboardEvent): boolean {
  if (!(target instanceof Element)) return false;
  if (target.matches("[type=radio], [role=slider]")) return key.startsWith("Arrow");
  if (target.matches("textarea, select, input:not([type=checkbox])")) return true;
  return key === "Enter" && target.matches("a, button");
}
