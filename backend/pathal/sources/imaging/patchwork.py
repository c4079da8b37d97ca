"""A slide for reading many patches: straight from its stored tiles, in half the time."""

from dataclasses import fields
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from pathal.sources.imaging.opening import open_slide
from pathal.sources.imaging.slide import Slide
from pathal.sources.imaging.stored_tiles import StoredTiles, find_stored_tiles

CACHED_PIXELS = 2**24


def open_for_patches(path: Path) -> Slide:
    slide = open_slide(path)
    stored = find_stored_tiles(path, slide)
    return _Patchwork(slide, stored) if stored else slide


class _Patchwork(Slide):
    def __init__(self, slide: Slide, stored: StoredTiles) -> None:
        super().__init__(**{field.name: getattr(slide, field.name) for field in fields(Slide)})
        self._slide, self._side = slide, stored.side_px
        self._tile = lru_cache(CACHED_PIXELS // self._side**2)(stored.decoded)

    def read_level(self, level: int, box: tuple[int, int, int, int]) -> Image.Image:
        left, top, right, bottom = box
        side, region = self._side, np.empty((bottom - top, right - left, 3), np.uint8)
        ys, xs = range(top - top % side, bottom, side), range(left - left % side, right, side)
        for y, x in product(ys, xs):
            tile = self._tile(self.downsamples[level], x // side, y // side)
            target = region[max(y - top, 0) : y + side - top, max(x - left, 0) : x + side - left]
            if tile is not None:
                tile = tile[max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
            if tile is None or tile.shape != target.shape:  # Partly outside what was scanned.
                return self._slide.read_level(level, box)
            target[:] = tile
        return Image.fromarray(region)
