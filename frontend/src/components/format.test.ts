import { expect, test } from "vitest";
import { formatPercent } from "./format";

test("only a whole share reads as 100%", () => {
  expect([0.994, 0.997, 1].map((share) => formatPercent(share))).toEqual(["99%", ">99%", "100%"]);
  expect(formatPercent(0.9999, 1)).toBe(">99.9%");
});
