import { describe, expect, test } from "vitest";
import type { Scheme } from "@/shell/context";
import { type Choice, choicesOf, choiceTyped, signsAfter, typeKey } from "./choices";
import { ISUP } from "./isup.fixture";

function afterTyping(choices: Choice[], keys: string) {
  const type = (typed: string, key: string) =>
    /\d/.test(key) || signsAfter(choices, typed).includes(key)
      ? typeKey(choices, typed, key)
      : typed;
  return choiceTyped(choices, [...keys].reduce(type, ""));
}

function codes(classes: Scheme["classes"]) {
  return choicesOf({ kind: "nominal", classes, gleason_scores: {} }).map(({ code }) => code);
}

describe("Gleason entry", () => {
  test.each([
    ["33", "1"],
    ["34", "2"],
    ["43", "3"],
    ["44", "4"],
    ["35", "4"],
    ["53", "4"],
    ["45", "5"],
    ["54", "5"],
    ["55", "5"],
    ["0", "0"],
  ])("%s is grade group %s", (digits, group) => {
    expect(afterTyping(ISUP, digits)?.label).toBe(group);
  });

  test.each(["3", "2", "344", "342", "324", "7", "10", "30", "3+4=8", "4+5=10", "5+5=0"])(
    "%s is no answer",
    (digits) => {
      expect(afterTyping(ISUP, digits)).toBeUndefined();
    },
  );

  test.each(ISUP.flatMap(({ gleason }) => gleason ?? []))("%s can be typed in full", (score) => {
    const [primary, secondary] = score.split("+");
    const sum = Number(primary) + Number(secondary);
    for (const before of ["", "0", "34", "5+5=10", "3+4=", "2", "99999999999"]) {
      for (const text of [`${score}=${sum}`, `${primary}${secondary}${sum}`, `${sum}(${score})`]) {
        expect(afterTyping(ISUP, before + text)?.gleason).toBe(score);
      }
    }
  });

  test("0 replaces a whole score", () => {
    expect(afterTyping(ISUP, "5+5=100")?.label).toBe("0");
  });

  test("a new score replaces the one before", () => {
    expect(afterTyping(ISUP, "3443")?.gleason).toBe("4+3");
  });
});

describe("other schemes", () => {
  test("classes count from 1", () => {
    expect(codes(["tumour", "stroma", "fat"])).toEqual(["1", "2", "3"]);
  });

  test("a class with a number in its name is typed by that number", () => {
    expect(codes(["normal", "CIN 1", "CIN 2", "CIN 3"])).toEqual(["0", "1", "2", "3"]);
    expect(codes(["HER2 0", "HER2 1+", "HER2 2+"])).toEqual(["0", "1", "2"]);
  });

  test("numbers that repeat are not used", () => {
    expect(codes(["pT1a", "pT1b", "pT2"])).toEqual(["1", "2", "3"]);
  });

  test.each([2, 9, 10, 11, 100])("each of %i classes can be typed", (count) => {
    const classes = Array.from({ length: count }, (_, index) => "x".repeat(index + 1));
    const choices = choicesOf({ kind: "nominal", classes, gleason_scores: {} });
    expect(choices.map(({ code }) => afterTyping(choices, code)?.label)).toEqual(classes);
  });
});
