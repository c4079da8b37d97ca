"""In Chromium, how long until the next slide, a zoom and a pan are sharp, beside Deep Zoom."""

import argparse
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks._giant_slides import (
    Layout,
    add_tissue_option,
    drop_from_page_cache,
    mosaic,
    write_slide,
)
from benchmarks._tables import table
from benchmarks._viewable import stack_with_slides
from pathal.core.errors import PathalError
from tests.support import programs
from tests.support.lab import PASSWORD
from tests.support.servers import Process

SIZE_PX = (27_648, 16_384)  # About a biopsy of PANDA's.
# Each slide is so much larger than the last, so that the view falls anywhere on the tiles' grid.
GROWTH_PX = (448, 832)
LOOKING_MILLISECONDS = 1000
NEXT, ZOOM, PAN = "The next slide", "The first zoom to 10×", "A pan by a whole field"
PEERS = ("deepzoom-256", "deepzoom-512")
SETTINGS = {
    "local": "A local disk and no network",
    "link": "30 Mbit/s with 40 ms of delay",
    "storage": "Storage that takes 20 ms a read",
}
SLOW_LINK = {"latency": 40, "downloadThroughput": 30e6 / 8, "uploadThroughput": 30e6 / 8}
READ_MICROSECONDS = 20_000
MAX_MEAN_DIFFERENCE = 8
SHARP = "section[data-sharp=true]:not([inert] *)"

# Timed in the page: from the key's own time stamp to the frame after the slide is sharp.
UNTIL_NEXT = """sharp => {
  const before = document.querySelector(sharp).dataset.slide;
  window.waited = new Promise((done) => {
    addEventListener("keydown", ({ timeStamp }) => {
      const look = () => {
        const now = document.querySelector(sharp)?.dataset.slide;
        const then = now && now !== before ? () => done(performance.now() - timeStamp) : look;
        requestAnimationFrame(then);
      };
      look();
    }, { capture: true, once: true });
  });
}"""

# From a click or key until it is sharp for good, and the bytes of each tile that came meanwhile.
UNTIL_MOVED = """([sharp, event]) => {
  const viewer = document.querySelector(sharp);
  performance.clearResourceTimings();
  window.waited = new Promise((done) => {
    addEventListener(event, ({ timeStamp }) => {
      let blurred = timeStamp;
      const look = () => {
        if (viewer.dataset.sharp !== "true") blurred = performance.now();
        if (performance.now() - blurred < 500) return requestAnimationFrame(look);
        window.fetched = performance.getEntriesByType("resource")
          .filter(({ name }) => name.includes(`${viewer.dataset.slide}/tiles/`))
          .filter(({ startTime }) => startTime > timeStamp && startTime < blurred)
          .map(({ encodedBodySize }) => encodedBodySize);
        done(blurred - timeStamp);
      };
      look();
    }, { capture: true, once: true });
  });
}"""

# The slide's id, and what is on the screen, shrunk.
ON_SCREEN = """sharp => {
  const viewer = document.querySelector(sharp);
  const small = new OffscreenCanvas(48, 27).getContext("2d");
  small.imageSmoothingQuality = "high";
  small.drawImage(viewer.querySelector("canvas"), 0, 0, 48, 27);
  return [viewer.dataset.slide, [...small.getImageData(0, 0, 48, 27).data]];
}"""


class Sitting(NamedTuple):
    waits: dict[str, list[int]]  # In milliseconds, by what was waited for.
    seen: dict[str, np.ndarray]  # By slide, at 10×.
    zoom_tiles: list[list[int]]  # For each zoom, the bytes of each tile.


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks next-slide", description=__doc__)
    add_tissue_option(parser)
    parser.add_argument("--slides", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=SETTINGS, default=SETTINGS)
    options = parser.parse_args(arguments)
    if "storage" in options.only and not shutil.which("strace"):
        raise PathalError("Slow storage is made by strace. Install it, or use --only local link.")
    with tempfile.TemporaryDirectory() as scratch:
        paths = [_write(Path(scratch), options.tissue, n) for n in range(options.slides + 2)]
        sittings = _sit(Path(scratch), paths, options.only, options.slides)
    rows = []
    for setting, wait in product(options.only, (NEXT, ZOOM, PAN)):
        ours, *theirs = (
            round(statistics.median(sittings[setting, kind].waits[wait]))
            for kind in ("pathal", *PEERS)
        )
        rows.append((SETTINGS[setting], wait, ours, min(theirs), round(min(theirs) / ours, 1)))
    return {
        "ratio": min(row[-1] for row in rows),
        "milliseconds": {" ".join(key): sitting.waits for key, sitting in sittings.items()},
        "a_zoom_fetches": {
            " ".join(key): {
                "tiles": statistics.median(map(len, sitting.zoom_tiles)),
                "bytes": statistics.median(map(sum, sitting.zoom_tiles)),
            }
            for key, sitting in sittings.items()
        },
        "summary": table(
            ["Median, ms", "Until sharp", "pathal", "Deep Zoom", "Lead"],
            [[*row[:-1], f"{row[-1]}×"] for row in rows],
        ),
    }


def _write(folder: Path, tissue: Path, number: int) -> Path:
    size = SIZE_PX[0] + number * GROWTH_PX[0], SIZE_PX[1] + number * GROWTH_PX[1]
    return write_slide(folder / f"{number}.svs", mosaic(tissue, number), size, Layout(512))


def _sit(
    scratch: Path, paths: list[Path], settings: Sequence[str], count: int
) -> dict[tuple[str, str], Sitting]:
    """For each setting and server: a new server, reader and browser cache, and the same slides."""
    sittings = {}
    with stack_with_slides(scratch, paths) as (stack, study, ids), sync_playwright() as playwright:
        study.admin.post("queue", slides=ids, readings=10)
        stack.server.stop()
        browser = playwright.chromium.launch(
            executable_path=programs.chromium(), args=programs.QUIET_CHROMIUM
        )
        for setting, kind in product(settings, ("pathal", *PEERS)):
            peer = [sys.executable, "-m", "benchmarks._tile_peers", kind, stack.port]
            command = stack.server.command if kind == "pathal" else peer
            if setting == "storage":
                command = [*_delaying_reads(paths), *command]
            for path in paths:
                drop_from_page_cache(path)
            reader = study.member(f"{setting}-{kind}").name
            server = Process(command, scratch / f"{kind}.log", env=stack.env).start()
            try:
                stack.wait_for_server()
                sittings[setting, kind] = _grade(browser, stack.url, reader, count, setting)
            finally:
                server.kill()
            _require_same_pictures(sittings[setting, "pathal"], sittings[setting, kind])
    return sittings


def _delaying_reads(paths: list[Path]) -> list[str]:
    """To open, stat or read one of these files waits each time, as if nothing were cached."""
    calls = "read,pread64,openat,newfstatat,statx"
    delay = f"--inject={calls}:delay_enter={READ_MICROSECONDS}"
    uncached = "--inject=preadv2:error=EAGAIN"  # It asks for only what is cached.
    traced = [f"--trace={calls},preadv2", *(f"--trace-path={path}" for path in paths)]
    return ["strace", "-f", "--seccomp-bpf", "-o", "/dev/null", *traced, delay, uncached]


def _grade(browser: Browser, url: str, name: str, count: int, setting: str) -> Sitting:
    sitting = Sitting(defaultdict(list), {}, [])
    with browser.new_context(base_url=url, viewport={"width": 1920, "height": 1080}) as context:
        context.request.post("/api/v1/session", data={"name": name, "password": PASSWORD})
        page = context.new_page()
        page.goto("/projects/study/grade")
        page.wait_for_selector(SHARP, timeout=120_000)
        if setting == "link":
            conditions = SLOW_LINK | {"offline": False}
            context.new_cdp_session(page).send("Network.emulateNetworkConditions", conditions)
        for _ in range(count):
            page.wait_for_timeout(LOOKING_MILLISECONDS)
            page.keyboard.press("1")
            page.evaluate(UNTIL_NEXT, SHARP)
            page.keyboard.press("Enter")
            sitting.waits[NEXT].append(_waited(page))
            page.evaluate(UNTIL_MOVED, [SHARP, "click"])
            page.get_by_role("button", name="10×").click()
            sitting.waits[ZOOM].append(_waited(page))
            sitting.zoom_tiles.append(page.evaluate("window.fetched"))
            slide, pixels = page.evaluate(ON_SCREEN, SHARP)
            sitting.seen[slide] = np.reshape(pixels, (-1, 4))[:, :3]
            page.wait_for_timeout(LOOKING_MILLISECONDS)
            page.evaluate(UNTIL_MOVED, [SHARP, "keydown"])
            page.keyboard.press("Shift+ArrowRight")
            sitting.waits[PAN].append(_waited(page))
    return sitting


def _waited(page: Page) -> int:
    return round(float(page.evaluate("window.waited")))


def _require_same_pictures(ours: Sitting, theirs: Sitting) -> None:
    if ours.seen.keys() != theirs.seen.keys():
        raise RuntimeError("The two viewers were given different slides.")
    for slide, pixels in ours.seen.items():
        difference = np.abs(pixels - theirs.seen[slide]).mean()
        if difference > MAX_MEAN_DIFFERENCE or np.ptp(pixels, axis=0).min() < MAX_MEAN_DIFFERENCE:
            raise RuntimeError(f"A viewer is blank, or they differ by {difference:.1f} of 255.")
