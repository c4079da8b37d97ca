"""Pixels a second over a pan-and-zoom trace: pathal, signed in, beside the fastest peer."""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
from PIL import Image

from benchmarks._giant_slides import (
    Layout,
    add_tissue_option,
    drop_from_page_cache,
    mosaic,
    write_slide,
)
from benchmarks._http import Connection
from benchmarks._tile_peers import PEERS
from pathal.sources.imaging.tiles import Pyramid
from tests.support.servers import Process, free_port, wait_until
from tests.support.stack import running_stack

SLIDES = {
    "JPEG, 512 px tiles": Layout(512),
    "JPEG, 256 px tiles": Layout(256),
    "JPEG 2000, 256 px tiles": Layout(256, jpeg_2000=True),
}
SIDE_PX = 45_056  # 2.03 gigapixels.
CONNECTIONS = 6  # As a browser opens.
# The trace moves on this grid, so that every server is asked for exactly the same pixels.
BLOCK_PX = 512
VIEW_BLOCKS = (4, 3)
MAX_MEAN_DIFFERENCE = 8

Blocks = dict[int, list[tuple[int, int]]]  # By downsample, from the whole slide to full size.


@dataclass(frozen=True)
class Run:
    seconds: dict[int, float]
    samples: dict[int, np.ndarray]


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks tiles", description=__doc__)
    add_tissue_option(parser)
    parser.add_argument("--pans", type=int, default=12, help="At each level.")
    parser.add_argument("--repeats", type=int, default=3, help="Each server's best counts.")
    options = parser.parse_args(arguments)
    tissue, blocks = mosaic(options.tissue), trace(options.pans)
    with tempfile.TemporaryDirectory() as scratch, running_stack(Path(scratch)) as stack:
        for number, layout in enumerate(SLIDES.values()):
            write_slide(stack.slides / f"{number}.svs", tissue, (SIDE_PX, SIDE_PX), layout)
        study = stack.project()
        study.import_folder(stack.slides)
        token = study.member("reader").token
        ids = {slide["file"]: key for key, slide in study.slides().items()}
        stack.server.stop()
        # With a broker named, the server starts no worker that would load torch meanwhile.
        stack.env["PATHAL_BROKER_URL"] = "memory://"
        results = {}
        for number, name in enumerate(SLIDES):
            path = stack.slides / f"{number}.svs"
            servers = {"pathal": (stack.server, stack.port, f"/api/v1/slides/{ids[path.name]}")}
            servers |= {kind: _peer(kind, path, Path(scratch)) for kind in PEERS}
            runs = {
                kind: [_run_cold(*server, token, path, blocks) for _ in range(options.repeats)]
                for kind, server in servers.items()
            }
            results[name] = _compare(runs, blocks)
    return {
        "ratio": min(result["ratio"] for name, result in results.items() if "2000" not in name),
        "slides": results,
        "summary": "\n".join(_describe(results)),
    }


def trace(pans: int) -> Blocks:
    """Zoom in on a place, and pan about at each level. No block is fetched twice."""
    rng, blocks = random.Random(0), {}
    for downsample in (64, 32, 16, 8, 4, 2, 1):
        across = -(-SIDE_PX // downsample // BLOCK_PX)
        x = y = across // 3
        seen: dict[tuple[int, int], None] = {}
        for _ in range(pans + 1):
            view = product(range(x, x + VIEW_BLOCKS[0]), range(y, y + VIEW_BLOCKS[1]))
            seen |= dict.fromkeys((column % across, row % across) for column, row in view)
            right, down = rng.choice([(3, 0), (3, 0), (0, 2), (0, -2)])
            x, y = x + right, y + down
        blocks[downsample] = list(seen)
    return blocks


def _peer(kind: str, path: Path, scratch: Path) -> tuple[Any, int, str]:
    port = free_port()
    command = [sys.executable, "-m", "benchmarks._tile_peers", kind, port, path]
    return Process(command, scratch / f"{kind}.log"), port, ""


def _run_cold(server: Any, port: int, base: str, token: str, path: Path, blocks: Blocks) -> Run:
    with server, httpx2.Client(trust_env=False) as http:
        address = f"http://127.0.0.1:{port}/healthz"
        wait_until(lambda: http.get(address), "a server", errors=[httpx2.TransportError])
        drop_from_page_cache(path)
        return asyncio.run(_follow(port, base, token, blocks))


async def _follow(port: int, base: str, token: str, blocks: Blocks) -> Run:
    async with Connection(port, token) as connection:
        pyramid = Pyramid.model_validate(
            json.loads(await connection.send("GET", f"{base}/pyramid"))
        )
    run = Run({}, {})
    for downsample, wanted in blocks.items():
        level, parts = (
            pyramid.max_level - downsample.bit_length() + 1,
            BLOCK_PX // pyramid.tile_size,
        )
        addresses = [
            f"{base}/tiles/{level}/{column}_{row}.jpg"
            for x, y in wanted
            for column, row in product(
                range(x * parts, (x + 1) * parts), range(y * parts, (y + 1) * parts)
            )
            if max(column, row) * pyramid.tile_size * downsample < SIDE_PX
        ]
        waiting = iter(addresses)
        tiles: dict[str, bytes] = {}

        async def fetch(waiting: Iterator[str] = waiting, tiles: dict[str, bytes] = tiles) -> None:
            async with Connection(port, token) as connection:
                for address in waiting:
                    tiles[address] = await connection.send("GET", address)

        started = time.perf_counter()
        await asyncio.gather(*(fetch() for _ in range(CONNECTIONS)))
        run.seconds[downsample] = time.perf_counter() - started
        # Shrunk, because servers differ in how they filter.
        corner = Image.open(BytesIO(tiles[addresses[0]])).convert("RGB").crop((0, 0, 256, 256))
        run.samples[downsample] = np.asarray(corner.reduce(8), dtype=float)
    return run


def _compare(runs: dict[str, list[Run]], blocks: Blocks) -> dict[str, Any]:
    def extent(index: int, downsample: int) -> int:
        return min(BLOCK_PX, SIDE_PX // downsample - index * BLOCK_PX)

    megapixels = {
        step: sum(extent(x, step) * extent(y, step) for x, y in wanted) / 1e6
        for step, wanted in blocks.items()
    }
    difference = max(
        float(np.abs(sample - runs["deepzoom-256"][0].samples[step]).mean())
        for step, sample in runs["pathal"][0].samples.items()
    )
    if difference > MAX_MEAN_DIFFERENCE:
        raise RuntimeError(f"pathal's tiles differ from Deep Zoom's by {difference:.1f} of 255.")

    def speeds(*steps: int) -> dict[str, float]:
        pixels = sum(megapixels[step] for step in steps)
        return {
            kind: round(pixels / min(sum(run.seconds[step] for step in steps) for run in own), 1)
            for kind, own in runs.items()
        }

    def ratio(speed: dict[str, float]) -> float:
        return round(speed["pathal"] / max(speed[kind] for kind in PEERS), 2)

    whole, full = speeds(*blocks), speeds(1)
    return {
        "ratio": ratio(whole),
        "ratio_at_full_resolution": ratio(full),
        "megapixels_a_second": whole,
        "megapixels_a_second_at_full_resolution": full,
        "largest_mean_difference": round(difference, 2),
    }


def _describe(results: dict[str, dict[str, Any]]) -> Iterator[str]:
    for name, result in results.items():
        for suffix, where in (("", "every level"), ("_at_full_resolution", "full resolution")):
            speeds = result[f"megapixels_a_second{suffix}"]
            listed = ", ".join(f"{kind} {speed:g}" for kind, speed in speeds.items())
            yield f"{name}, {where}: {result[f'ratio{suffix}']}× (megapixels a second: {listed})"
