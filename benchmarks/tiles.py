"""Pixels a second over a pan-and-zoom trace: pathal, signed in, beside the fastest peer."""

import argparse
import asyncio
import json
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from benchmarks._scanner_formats import write_dicom, write_mirax
from benchmarks._tables import table
from benchmarks._tile_peers import PEERS
from benchmarks._viewable import stack_with_slides
from pathal.sources.imaging.tiles import Pyramid
from tests.sources.imaging.synthetic_files import red_blue_swapping_profile
from tests.sources.imaging.synthetic_ndpi import write_ndpi
from tests.support.servers import Process, free_port, wait_until

SIDE_PX = 32_768  # 1.07 gigapixels.


def _aperio(layout: Layout) -> Callable[[Path, Image.Image, int], Path]:
    return lambda path, tissue, side: write_slide(path, tissue, (side, side), layout)


# Each one's file, and what writes it.
SLIDES = {
    "JPEG, 512 px tiles": ("jpeg-512.svs", _aperio(Layout(512))),
    "JPEG, 256 px tiles": ("jpeg-256.svs", _aperio(Layout(256))),
    "DICOM": ("dicom", write_dicom),
    "An ICC profile": ("icc.svs", _aperio(Layout(256, icc_profile=red_blue_swapping_profile()))),
    "JPEG 2000": ("jpeg-2000.svs", _aperio(Layout(256, jpeg_2000=True))),
    "NDPI": ("ndpi.ndpi", write_ndpi),
    "MIRAX": ("mirax.mrxs", write_mirax),
}
CONNECTIONS = 6  # As a browser opens.
# The trace moves on this grid, so that every server is asked for exactly the same pixels.
BLOCK_PX = 512
VIEW_BLOCKS = (4, 3)
MAX_MEAN_DIFFERENCE = 8

Blocks = dict[int, list[tuple[int, int]]]  # By downsample, from the whole slide to full size.


@dataclass(frozen=True)
class Run:
    """By downsample."""

    seconds: dict[int, float]
    samples: dict[int, np.ndarray]


def main(arguments: list[str]) -> dict[str, Any]:
    files = {Path(file).stem: name for name, (file, _) in SLIDES.items()}
    parser = argparse.ArgumentParser(prog="python -m benchmarks tiles", description=__doc__)
    add_tissue_option(parser)
    parser.add_argument("--only", nargs="+", choices=files, default=files)
    parser.add_argument("--pans", type=int, default=6, help="At each level.")
    parser.add_argument("--repeats", type=int, default=2, help="Each server's best counts.")
    options = parser.parse_args(arguments)
    tissue, blocks = mosaic(options.tissue), trace(options.pans)
    with tempfile.TemporaryDirectory() as folder:
        paths = {
            name: write(Path(folder, file), tissue, SIDE_PX)
            for name, (file, write) in SLIDES.items()
            if Path(file).stem in options.only
        }
        runs = _race(Path(folder), paths, blocks, options.repeats)
    results = {name: _compare(own, blocks) for name, own in runs.items()}
    headings = ["Every level: pathal", "best peer", "lead", "Full resolution: pathal", "best peer"]
    return {
        "ratio": next(iter(results.values()))["every_level"]["ratio"],
        "slides": results,
        "summary": table(
            ["Megapixels a second", *headings, "lead"],
            [
                [name, *_cells(result["every_level"]), *_cells(result["full_resolution"])]
                for name, result in results.items()
            ],
        ),
    }


def _race(
    folder: Path, paths: dict[str, Path], blocks: Blocks, repeats: int
) -> dict[str, dict[str, list[Run]]]:
    """By slide and server. Each run is a server's first sight of the slide."""
    runs = {name: defaultdict[str, list[Run]](list) for name in paths}
    with stack_with_slides(folder, paths.values()) as (stack, study, ids):
        token = study.member("reader").token
        stack.server.stop()
        for repeat, kind in product(range(repeats), ["pathal", *PEERS]):
            server, port, bases = (
                stack.server,
                stack.port,
                [f"/api/v1/slides/{each}" for each in ids],
            )
            if kind != "pathal":
                port, bases = free_port(), [f"/{number}" for number in range(len(ids))]
                command = [sys.executable, "-m", "benchmarks._tile_peers", kind, port]
                server = Process([*command, *paths.values()], folder / f"{kind}.log")
            wanted = [
                (name, base)
                for name, base in zip(paths, bases, strict=True)
                if kind != "large-image-tiff" or paths[name].suffix == ".svs"
                if not repeat or kind in _contenders(runs[name])
            ]
            with _started(server, port):
                for name, base in wanted:
                    drop_from_page_cache(paths[name])
                    runs[name][kind].append(asyncio.run(_follow(port, base, token, blocks)))
    return dict(runs)


def _contenders(runs: dict[str, list[Run]]) -> set[str]:
    """pathal, and the peers that have been quickest over every level and at full resolution."""
    peers = [(kind, run.seconds) for kind, own in runs.items() if kind in PEERS for run in own]
    quickest = min(peers, key=lambda each: sum(each[1].values()))
    return {"pathal", quickest[0], min(peers, key=lambda each: each[1][1])[0]}


def trace(pans: int) -> Blocks:
    """Zoom in on a place, and pan about at each level. No block is fetched twice."""
    rng, blocks = random.Random(0), {}
    for downsample in (64, 32, 16, 8, 4, 2, 1):
        across = SIDE_PX // downsample // BLOCK_PX
        x = y = across // 3
        seen: dict[tuple[int, int], None] = {}
        for _ in range(pans + 1):
            view = product(range(x, x + VIEW_BLOCKS[0]), range(y, y + VIEW_BLOCKS[1]))
            seen |= dict.fromkeys((column % across, row % across) for column, row in view)
            right, down = rng.choice([(3, 0), (3, 0), (0, 2), (0, -2)])
            x, y = x + right, y + down
        blocks[downsample] = list(seen)
    return blocks


@contextmanager
def _started(server: Any, port: int) -> Iterator[None]:
    with server, httpx2.Client(trust_env=False) as http:
        address = f"http://127.0.0.1:{port}/healthz"
        wait_until(lambda: http.get(address), "a server", errors=[httpx2.TransportError])
        yield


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
        # Each block's corner, shrunk, because servers differ in how they filter.
        corners = (f"{base}/tiles/{level}/{x * parts}_{y * parts}.jpg" for x, y in wanted[::5])
        images = (Image.open(BytesIO(tiles[each])).convert("RGB") for each in corners)
        shrunk = [image.crop((0, 0, 256, 256)).reduce(8) for image in images]
        run.samples[downsample] = np.array(shrunk, dtype=float)
    return run


def _compare(runs: dict[str, list[Run]], blocks: Blocks) -> dict[str, Any]:
    differences = {
        kind: max(
            float(
                np.abs(samples - runs["deepzoom-256"][0].samples[step]).mean(axis=(1, 2, 3)).max()
            )
            for step, samples in own[0].samples.items()
        )
        for kind, own in runs.items()
    }
    if differences["pathal"] > MAX_MEAN_DIFFERENCE:
        raise RuntimeError(f"Of 255, tiles differ from Deep Zoom's by {differences}.")

    def speeds(*steps: int) -> dict[str, Any]:
        megapixels = sum(len(blocks[step]) for step in steps) * BLOCK_PX**2 / 1e6
        speed = {
            kind: megapixels / min(sum(run.seconds[step] for step in steps) for run in own)
            for kind, own in runs.items()
        }
        best = max(speed.keys() - {"pathal"}, key=speed.__getitem__)
        return {
            "ratio": round(speed["pathal"] / speed[best], 1),
            "best_peer": best,
            "megapixels_a_second": {kind: round(each) for kind, each in speed.items()},
        }

    return {
        "every_level": speeds(*blocks),
        "full_resolution": speeds(1),
        "largest_mean_difference": {kind: round(each, 1) for kind, each in differences.items()},
    }


def _cells(result: dict[str, Any]) -> list[object]:
    speed = result["megapixels_a_second"]
    return [speed["pathal"], speed[result["best_peer"]], f"{result['ratio']}×"]
