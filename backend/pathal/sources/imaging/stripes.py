"""Tiles from an NDPI file, in which each level is one JPEG that restarts every few thousand pixels.

What lies between two restarts is a stripe, 8 pixels high. The stripes above one another that cover
a tile are joined into a JPEG of their own, which also gives the tiles beside it.
"""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached
from simplejpeg import decode_jpeg
from tifffile import TiffFile, TiffPage

from pathal.sources.imaging.jpeg import END, with_height
from pathal.sources.imaging.scanner import ScannerSlide
from pathal.sources.imaging.slide import Pixels, Size, Slide
from pathal.sources.imaging.stored_tiles import DECODER_FACTORS, MAX_MEAN_DIFFERENCE
from pathal.sources.imaging.tile_grids import Integers, OpenFile

SIDE_PX = 512
CACHED_BYTES = 128 * 2**20
_STRIPE_HEIGHT_PX = 8
_MAX_STRIPE_WIDTH_PX = 8192
_CHECKED_ROWS = 32
_FOCAL_PLANE_TAG = 65424
_RESTARTS = [bytes([0xFF, 0xD0 + number]) for number in range(8)]


@dataclass(frozen=True, eq=False)
class _Level:
    file: OpenFile
    header: bytes  # Of one stripe.
    stripe_px: int  # Its width.
    offsets: Integers  # [rows, columns]
    lengths: Integers


class Stripes:
    """As `StoredTiles`, but that nothing can be sent unchanged."""

    side_px = SIDE_PX

    def __init__(self, path: Path, slide: Slide, levels: dict[float, _Level]) -> None:
        self.paths, self._slide, self._levels = {path}, slide, levels
        self._agrees: dict[int, bool] = {}

    def jpeg(self, *_: int, wait: bool = True) -> None:
        return None

    def assembled(self, downsample: int, column: int, row: int, size: Size) -> Pixels | None:
        factor = next((each for each in DECODER_FACTORS if downsample / each in self._levels), None)
        is_trusted = downsample in self._slide.downsamples and self._agrees.get(downsample, True)
        if factor is None or not is_trusted:
            return None
        level = self._levels[downsample / factor]
        left, across = column * SIDE_PX, level.stripe_px // factor
        try:
            parts = [
                _band(level, factor, start // across, row)[:, max(0, left - start) :]
                for start in range(left - left % across, left + size[0], across)
            ]
        except (ValueError, IndexError):  # The slide's reader reads it, or says that it is damaged.
            return None
        tile = np.hstack([part[: size[1], : size[0]] for part in parts])[:, : size[0]]
        is_whole = tile.shape[1::-1] == size
        return tile if is_whole and self._is_right(tile, downsample, left, row * SIDE_PX) else None

    def _is_right(self, tile: Pixels, downsample: int, left: int, top: int) -> bool:
        """A level's first tile is compared with what the slide's reader sees."""
        if downsample not in self._agrees:
            own = tile[:_CHECKED_ROWS].astype(np.int16)
            box = left, top, left + own.shape[1], top + len(own)
            read = self._slide.read_level(self._slide.downsamples.index(downsample), box)
            self._agrees[downsample] = np.abs(own - np.asarray(read)).mean() <= MAX_MEAN_DIFFERENCE
        return self._agrees[downsample]


@cached(LRUCache(CACHED_BYTES, lambda band: band.nbytes), condition=threading.Condition())
def _band(level: _Level, factor: int, column: int, row: int) -> Pixels:
    """As wide as a stripe and as high as a tile, once the decoder has shrunk it by `factor`."""
    count = factor * SIDE_PX // _STRIPE_HEIGHT_PX
    wanted = np.s_[row * count : (row + 1) * count, column]
    stripes = level.file.read(level.offsets[wanted].tolist(), level.lengths[wanted].tolist())
    height = len(stripes) * _STRIPE_HEIGHT_PX
    # Each ends with a marker, and these must count up from the first again.
    markers = [*(_RESTARTS[number % 8] for number in range(len(stripes) - 1)), END]
    pieces = (stripe[:-2] + marker for stripe, marker in zip(stripes, markers, strict=True))
    jpeg = b"".join([with_height(level.header, height), *pieces])
    band: Pixels = decode_jpeg(
        jpeg, min_height=height // factor, min_width=level.stripe_px // factor
    )
    return band


def find_stripes(path: Path, slide: Slide) -> Stripes | None:
    if not (isinstance(slide, ScannerSlide) and slide.is_ndpi):
        return None
    file, levels = OpenFile(path), dict[float, _Level]()
    with TiffFile(path) as tiff:
        for page in tiff.pages:
            if isinstance(page, TiffPage) and page.jpegheader and _has_usable_stripes(page):
                shape = -1, page.imagewidth // page.tilewidth
                places = (
                    np.reshape(each, shape) for each in (page.dataoffsets, page.databytecounts)
                )
                level = _Level(file, page.jpegheader, page.tilewidth, *places)
                levels.setdefault(slide.width / page.imagewidth, level)
    return Stripes(path, slide, levels) if levels else None


def _has_usable_stripes(page: TiffPage) -> bool:
    rows = -(-page.imagelength // _STRIPE_HEIGHT_PX)
    return (
        not page.tags.valueof(_FOCAL_PLANE_TAG)
        and page.tilelength == _STRIPE_HEIGHT_PX
        and page.tilewidth <= _MAX_STRIPE_WIDTH_PX
        and len(page.dataoffsets) * page.tilewidth == rows * page.imagewidth
    )
