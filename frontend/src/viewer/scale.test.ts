import { expect, test } from "vitest";
import { toRegion } from "./marks";
import { describeLength, describeZoom, nextZoom, type Point, scaleBar, zoomSteps } from "./scale";

test("an objective is the same size on the screen whichever scanner made the slide", () => {
  expect(describeZoom(1, 0.25)).toBe("40×");
  expect(describeZoom(1, 0.5)).toBe("20×");
  expect(zoomSteps(0.5).at(-1)).toEqual({ name: "40×", zoom: 2 });
});

test("an image with no scale is described in pixels", () => {
  expect(zoomSteps(null).map(({ name }) => name)).toEqual(["25%", "50%", "100%", "200%", "400%"]);
  expect(scaleBar(1, null, 130).text).toBe("100 px");
});

test("stepping goes to the nearest objective", () => {
  expect(describeZoom(nextZoom(0.3, 0.25, 1), 0.25)).toBe("20×");
  expect(describeZoom(nextZoom(0.25, 0.25, -1), 0.25)).toBe("5×");
});

test("lengths change unit at a millimetre", () => {
  expect([100, 1999.9, 24_680].map((pixels) => describeLength(pixels, 0.5))).toEqual([
    "50 µm",
    "1 mm",
    "12.3 mm",
  ]);
});

test("the scale bar is as long as it says, at any zoom", () => {
  for (let zoom = 0.001; zoom < 20; zoom *= 1.37) {
    const { widthPx, text } = scaleBar(zoom, 0.486, 130);
    const microns = Number.parseFloat(text) * (text.endsWith("mm") ? 1000 : 1);
    expect((widthPx / zoom) * 0.486).toBeCloseTo(microns);
    expect(widthPx).toBeGreaterThan(130 / 2.51);
    expect(widthPx).toBeLessThanOrEqual(130);
  }
});

test("a region stays inside the slide, and one drawn beside it is none", () => {
  const slide = { width: 100, height: 100 };
  const triangle = (x: number): Point[] => [
    [x, 10],
    [x + 60, 10],
    [x, 50.4],
  ];
  expect(toRegion(triangle(70), slide)).toEqual([
    [70, 10],
    [100, 10],
    [70, 50],
  ]);
  expect(toRegion(triangle(200), slide)).toBeNull();
});
