"""Real tissue on glass, in PANDA's geometry: winding needle biopsies, and oval resections."""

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
TILE_MM2 = (TILE_PX * MPP / 1000) ** 2


class BiopsyWriter:
    """Each different tile is compressed once, so a slide takes a moment to write."""

    def __init__(self, tissue: Image.Image) -> None:
        self._periods = {step: np.asarray(tissue.reduce(step)) for step in DOWNSAMPLES}
        self._compressed = lru_cache(maxsize=4096)(self._compress)

    def write_cohort(self, folder: Path, seeds: range) -> list[Path]:
        folder.mkdir()
        return [self.write(folder / f"{seed:05}.svs", core(seed)) for seed in seeds]

    def write(self, path: Path, shape: np.ndarray) -> Path:
        """`shape` says which full-resolution tiles hold tissue."""
        period, (rows, columns) = MOSAIC_PX // TILE_PX, shape.shape
        with tifffile.TiffWriter(path) as tiff:
            for step in DOWNSAMPLES:
                tiles = (
                    self._compressed(
                        step, y % period, x % period, shape[y : y + step, x : x + step].tobytes()
                    )
                    for y, x in product(range(0, rows, step), range(0, columns, step))
                )
                tiff.write(
                    tiles,
                    shape=(rows * TILE_PX // step, columns * TILE_PX // step, 3),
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


def core(seed: int) -> np.ndarray:
    slope, bend, phase, shift = np.random.default_rng(seed).uniform(-1, 1, 4)
    along = np.linspace(-1, 1, COLUMNS)
    middle = ROWS / 2 + 4 * shift + 5 * slope * along + 3 * bend * np.sin(3 * (along + phase))
    band = np.abs(np.arange(ROWS)[:, None] - middle) < CORE_WIDTH / 2
    return np.asarray(band & (np.abs(along) < 0.92))


def resection(area_mm2: float) -> np.ndarray:
    """An oval of about this area, a third wider than it is high."""
    half_height = np.sqrt(area_mm2 / TILE_MM2 / np.pi * 3 / 4)
    step, radii = DOWNSAMPLES[-1], (half_height, half_height * 4 / 3)
    sides = [step * int(2.2 * radius / step + 1) for radius in radii]
    down, across = (
        (np.arange(side) - side / 2) / radius for side, radius in zip(sides, radii, strict=True)
    )
    return np.asarray(np.hypot(down[:, None], across) < 1)
