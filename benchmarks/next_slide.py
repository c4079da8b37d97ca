"""In Chromium, from Enter until the next slide is sharp, beside opening it cold from Deep Zoom."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from benchmarks._giant_slides import Layout, add_tissue_option, mosaic, write_slide
from tests.support import programs
from tests.support.lab import PASSWORD
from tests.support.servers import Process
from tests.support.stack import running_stack

SIZE_PX = (27_648, 16_384)  # About a biopsy of PANDA's.
READING_MILLISECONDS = 2000
SHARP = "section[data-sharp=true]:not([inert] *)"

# Timed in the page: from the key's own time stamp to the frame after the slide is sharp.
STOPWATCH = """sharp => {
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


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks next-slide", description=__doc__)
    add_tissue_option(parser)
    parser.add_argument("--slides", type=int, default=10)
    options = parser.parse_args(arguments)
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_stack(Path(scratch)) as stack,
        sync_playwright() as playwright,
    ):
        for seed in range(options.slides + 1):
            tissue = mosaic(options.tissue, seed)
            write_slide(stack.slides / f"{seed}.svs", tissue, SIZE_PX, Layout(512))
        study = stack.project(test_share=0, readings_per_slide=2)
        study.import_folder(stack.slides)
        study.run_round(informative=options.slides + 1)
        browser = playwright.chromium.launch(
            executable_path=programs.chromium(), args=programs.QUIET_CHROMIUM
        )
        ours = _grade(browser, stack.url, study.member("reader-1").name, options.slides)
        stack.server.stop()
        command = [sys.executable, "-m", "benchmarks._tile_peers", "workstation", stack.port]
        with Process(command, Path(scratch, "peer.log"), env=stack.env):
            stack.wait_for_server()
            theirs = _grade(browser, stack.url, study.member("reader-2").name, options.slides)
    medians = [round(statistics.median(waits)) for waits in (ours, theirs)]
    ratio = round(medians[1] / medians[0], 1)
    return {
        "ratio": ratio,
        "milliseconds": {"pathal": ours, "cold_deep_zoom": theirs},
        "summary": f"{ratio}×: a median of {medians[0]} ms (worst {max(ours)}), beside "
        f"{medians[1]} ms cold from Deep Zoom, over {options.slides} slides.",
    }


def _grade(browser: Browser, url: str, name: str, count: int) -> list[int]:
    with browser.new_context(base_url=url, viewport={"width": 1920, "height": 1080}) as context:
        context.request.post("/api/v1/session", data={"name": name, "password": PASSWORD})
        page = context.new_page()
        page.goto("/projects/study/grade")
        waits = []
        for _ in range(count):
            page.wait_for_selector(SHARP)
            page.wait_for_timeout(READING_MILLISECONDS)
            page.keyboard.press("1")
            page.evaluate(STOPWATCH, SHARP)
            page.keyboard.press("Enter")
            waits.append(round(page.evaluate("window.waited")))
    return waits
