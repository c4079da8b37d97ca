import { expect, test } from "vitest";
import { SavedForm } from "./SavedForm";

function tab() {
  const items = new Map<string, string>();
  const storage = {
    getItem: (key: string) => items.get(key) ?? null,
    setItem: (key: string, value: string) => void items.set(key, value),
    removeItem: (key: string) => void items.delete(key),
  };
  return () => new SavedForm("key", { typed: "", regions: [] as number[], seconds: 0 }, storage);
}

test("changes are undone in turn, also after a reload, and the clock is not", () => {
  const load = tab();
  const before = load();
  before.change({ typed: "3" });
  before.change({ typed: "34" });
  before.change({ regions: [1] }, { alone: true });
  before.change({ regions: [1, 2] }, { alone: true });
  before.record({ seconds: 5 });

  const form = load();
  const states = [];
  while (form.canUndo) {
    form.undo();
    states.push(Object.values(form.get()));
  }
  expect(states).toEqual([
    ["34", [1], 5],
    ["34", [], 5],
    ["", [], 5],
  ]);
});

test("a key that changes nothing leaves nothing to undo", () => {
  const form = tab()();
  form.change({ typed: "", regions: [] });
  expect(form.canUndo).toBe(false);
});

test("a discarded form does not come back, whatever its clock still writes", () => {
  const load = tab();
  const form = load();
  form.change({ typed: "55" });
  form.discard();
  form.record({ seconds: 5 });
  expect(load().get().typed).toBe("");
});
