"""Needle biopsies in PANDA's geometry: a winding core of real tissue, on glass."""

from functools import lru_cache
from itertools import product
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from benchmarks._giant_slides import MOSAIC_PX, MPP

TILE_PX = 512
DOWNSAMPLES = (1, 4, 16)
# In full-resolution tiles: a scan of 8 by 16 mm, and a core of 1.3 by 15 mm.
ROWS, COLUMNS, CORE_WIDTH = 32, 64, 5
GLASS = 244


class BiopsyWriter:
    """Each different tile is compressed once, so a slide takes a moment to write."""

    def __init__(self, tissue: Image.Image) -> None:
        self._periods = {step: np.asarray(tissue.reduce(step)) for step in DOWNSAMPLES}
        self._compressed = lru_cache(maxsize=4096)(self._compress)

    def write_cohort(self, folder: Path, seeds: range) -> list[Path]:
        folder.mkdir()
        return [self._write(folder / f"{seed:05}.svs", _core(seed)) for seed in seeds]

    def _write(self, path: Path, core: np.ndarray) -> Path:
        period = MOSAIC_PX // TILE_PX
        with tifffile.TiffWriter(path) as tiff:
            for step in DOWNSAMPLES:
                tiles = (
                    self._compressed(
                        step, y % period, x % period, core[y : y + step, x : x + step].tobytes()
                    )
                    for y, x in product(range(0, ROWS, step), range(0, COLUMNS, step))
                )
                tiff.write(
                    tiles,
                    shape=(ROWS * TILE_PX // step, COLUMNS * TILE_PX // step, 3),
                    dtype="uint8",
                    tile=(TILE_PX, TILE_PX),
                    compression="jpeg",
                    photometric="ycbcr",
                    subfiletype=int(step > 1),
                    description=f"Aperio Image Library\n|MPP = {MPP}|Title = {path.stem}",
                    metadata=None,
                )
        return path

    def _compress(self, step: int, row: int, column: int, covered: bytes) -> bytes:
        cell_px, period = TILE_PX // step, self._periods[step]
        mask = np.frombuffer(covered, bool).reshape(step, step)
        rows, columns = ((at * cell_px + np.arange(TILE_PX)) % len(period) for at in (row, column))
        pixels = period[rows][:, columns]
        pixels[~mask.repeat(cell_px, 0).repeat(cell_px, 1)] = GLASS
        return bytes(imagecodecs.jpeg8_encode(np.ascontiguousarray(pixels), level=80))


def _core(seed: int) -> np.ndarray:
    """Which full-resolution tiles hold tissue."""
    slope, bend, phase, shift = np.random.default_rng(seed).uniform(-1, 1, 4)
    along = np.linspace(-1, 1, COLUMNS)
    middle = ROWS / 2 + 4 * shift + 5 * slope * along + 3 * bend * np.sin(3 * (along + phase))
    core = np.abs(np.arange(ROWS)[:, None] - middle) < CORE_WIDTH / 2
    return np.asarray(core & (np.abs(along) < 0.92))
