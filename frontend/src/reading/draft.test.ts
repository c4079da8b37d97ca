import { expect, test } from "vitest";
import type { Schemas } from "@/api/client";
import { answerFrom, type Draft, draftFrom } from "./draft";
import { ISUP as CHOICES } from "./isup.fixture";

const FIELDS: Schemas["NewQuestion"][] = [
  { key: "share", title: "Share", kind: "number", minimum: 0, maximum: 100 },
  { key: "cribriform", title: "Cribriform", kind: "flag" },
];

function answer(part: Partial<Draft>) {
  return answerFrom({ ...draftFrom(CHOICES), ...part }, CHOICES, FIELDS);
}

test("details alone are no answer", () => {
  expect(answer({ comment: "hm", confidence: "low" })).toBeNull();
});

test("an outcome carries no label", () => {
  expect(answer({ outcome: "atypical" })).not.toHaveProperty("label");
});

test("unsuitable needs a reason", () => {
  expect(answer({ outcome: "unsuitable", comment: " " })).toBeNull();
  expect(answer({ outcome: "unsuitable", reason: "Artefact", comment: "Folded" })?.comment).toBe(
    "Artefact. Folded",
  );
});

test("a reason is dropped with its outcome", () => {
  expect(answer({ outcome: "deferred", reason: "Artefact" })?.comment).toBeNull();
});

test("zero and no are recorded, and an empty field is not", () => {
  expect(answer({ typed: "34", fields: { share: 0, cribriform: false } })?.fields).toEqual({
    share: 0,
    cribriform: false,
  });
  expect(answer({ typed: "34", fields: { share: "", cribriform: "" } })?.fields).toEqual({});
});

test("a number out of range holds the answer back instead of being clamped", () => {
  expect(answer({ typed: "34", fields: { share: 150 } })).toBeNull();
});

test("an answer that is opened again is unchanged", () => {
  const first = answer({
    typed: "53",
    comment: "apex",
    confidence: "high",
    fields: { share: "12." },
  });
  expect(answerFrom(draftFrom(CHOICES, first ?? {}), CHOICES, FIELDS)).toEqual(first);
});

test("a reason does not stay on the grade that corrects it, and the comment does", () => {
  const first = answer({ outcome: "unsuitable", reason: "Out of focus", comment: "Apex. Left" });
  const opened = draftFrom(CHOICES, first ?? {});
  expect(answer(opened)).toEqual(first);
  expect(answer({ ...opened, typed: "34", outcome: null })?.comment).toBe("Apex. Left");
});
