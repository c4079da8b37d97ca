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

/** In the order of the help overlay. */
const TITLES = ["Answer", "Verdict", "Details", "Finish", "Slide", "Help"] as const;

export interface KeyGroup {
  title: (typeof TITLES)[number];
  bindings: KeyBinding[];
}

/** While a dialog or menu is open, only the keys bound inside this context work. */
export const InDialog = createContext(false);

const groups = new Set<{ current: KeyGroup }>();

export function keyGroupsInForce(): KeyGroup[] {
  return TITLES.map((title) => ({
    title,
    bindings: [...groups].flatMap(({ current }) =>
      current.title === title ? current.bindings : [],
    ),
  })).filter(({ bindings }) => bindings.length > 0);
}

export function useKeys(title: KeyGroup["title"], bindings: KeyBinding[]): void {
  const group = useRef({ title, bindings });
  group.current = { title, bindings };
  const inDialog = use(InDialog);

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const key = nameOf(event);
      const binding = group.current.bindings.find(({ keys }) => keys.includes(key));
      if (!binding || event.defaultPrevented || belongsToControl(event)) return;
      if (!inDialog && document.querySelector("[aria-modal=true], [role=menu]")) return;
      event.preventDefault();
      if (event.repeat && !binding.repeats) return;
      if (!inDialog) dropFocus();
      binding.run(key, event);
    }
    groups.add(group);
    window.addEventListener("keydown", onKeyDown);
    return () => {
      groups.delete(group);
      window.removeEventListener("keydown", onKeyDown);
    };
  }, [inDialog]);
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
