import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Schemas } from "@/api/client";
import { ApiError } from "@/api/errors";
import { isWaiting, lastToUndo, type Message, Outbox, standing } from "./Outbox";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function grade(id: number, body: Schemas["Answer"] = { label: "3+4" }): Message {
  const assignment = { id, slide_id: `slide-${id}` };
  return { kind: "grade", project: "p", assignment, body, summary: "" };
}

/** A browser's storage, and a server that answers with `failures` before it takes anything. */
function world(...failures: (number | ApiError)[]) {
  const items = new Map<string, string>();
  const storage = {
    getItem: (key: string) => items.get(key) ?? null,
    setItem: (key: string, value: string) => void items.set(key, value),
  };
  const received: [assignment: number, supersedes: unknown][] = [];
  const open = (user = "reader-1") =>
    new Outbox(storage, user, async (letter, supersedes) => {
      const failure = failures.shift();
      if (failure !== undefined)
        throw failure instanceof ApiError ? failure : new ApiError("No.", failure);
      return 100 + received.push([letter.assignment.id, supersedes]);
    });
  return { open, received };
}

test.each([0, 401, 429, 503])("answers outlast status %i, and keep their order", async (status) => {
  const { open, received } = world(status, status, status);
  const outbox = open();
  outbox.post(grade(1));
  outbox.post(grade(2));
  await vi.runAllTimersAsync();
  expect(received.map(([assignment]) => assignment)).toEqual([1, 2]);
  expect(outbox.stalled.get()).toBe(false);
});

test("a new page sends what the last one could not, but only for the same user", async () => {
  const { open, received } = world(0);
  open().post(grade(1));
  await vi.advanceTimersByTimeAsync(0);
  vi.clearAllTimers();
  open("reader-2").send();
  await vi.runAllTimersAsync();
  expect(received).toEqual([]);
  open().send();
  await vi.runAllTimersAsync();
  expect(received).toHaveLength(1);
});

test.each([409, 500])(
  "an answer refused with %i is kept, and holds up no other",
  async (status) => {
    const { open, received } = world(status);
    const outbox = open();
    outbox.post(grade(1));
    outbox.post(grade(2));
    await outbox.drained();
    expect(received).toEqual([[2, undefined]]);
    expect(outbox.letters.get()[0]?.refusal).toBe("No.");
  },
);

test("an undo written offline names the reading once that has an id", async () => {
  const { open, received } = world(0);
  const outbox = open();
  outbox.post(grade(1));
  outbox.post(grade(2));
  outbox.post(grade(2, { outcome: "withdrawn" }));
  await vi.runAllTimersAsync();
  expect(received.at(-1)).toEqual([2, 102]);
  expect(standing(outbox.letters.get()).map(({ assignment }) => assignment.id)).toEqual([1]);
});

test("delivered answers do not pile up, and waiting ones are never dropped", async () => {
  const { open, received } = world(0);
  const outbox = open();
  for (let id = 1; id <= 50; id++) outbox.post(grade(id));
  expect(outbox.letters.get().filter(isWaiting)).toHaveLength(50);
  await vi.runAllTimersAsync();
  expect(received).toHaveLength(50);
  expect(outbox.letters.get()).toHaveLength(20);
});

const ANSWERED_ALREADY = new ApiError("No.", 409, { supersedes: 13, standing: "Benign" });

test("a second correction written offline replaces the first", async () => {
  const { open, received } = world(0);
  const outbox = open();
  outbox.post(grade(1, { label: "3+3", supersedes: 13 }));
  outbox.post(grade(1, { label: "4+4", supersedes: 13 }));
  await vi.runAllTimersAsync();
  expect(received).toEqual([
    [1, 13],
    [1, 101],
  ]);
});

test("an answer replaces one given elsewhere only when its author says so", async () => {
  const { open, received } = world(ANSWERED_ALREADY);
  const outbox = open();
  outbox.post(grade(1));
  await vi.runAllTimersAsync();
  expect(received).toEqual([]);
  outbox.retry(outbox.letters.get()[0]?.id ?? 0);
  await vi.runAllTimersAsync();
  expect(received).toEqual([[1, 13]]);
});

test("undo never passes over a refused answer to reach another", async () => {
  const { open, received } = world(0, ANSWERED_ALREADY);
  const outbox = open();
  outbox.post(grade(1));
  outbox.post(grade(1, { outcome: "withdrawn" }));
  await vi.runAllTimersAsync();
  expect([received, outbox.letters.get()]).toEqual([[], []]);

  const [saved, refused] = [
    { ...grade(1), id: 1, receipt: 1 },
    { ...grade(2), id: 2, refusal: "No." },
  ];
  expect([lastToUndo([saved]), lastToUndo([saved, refused])]).toEqual([saved, undefined]);
});

test("nothing is tried again once someone else has signed in", async () => {
  const { open, received } = world(401);
  const outbox = open();
  outbox.post(grade(1));
  await vi.advanceTimersByTimeAsync(0);
  outbox.setSignedIn(false);
  await vi.runAllTimersAsync();
  expect(received).toEqual([]);
  expect(outbox.letters.get().filter(isWaiting)).toHaveLength(1);
});
