"""Deep Zoom tiles and thumbnails for the viewer."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simplejpeg
from cachetools import LRUCache
from PIL import Image
from pydantic import BaseModel

from pathal.core.errors import NotFoundError
from pathal.sources.imaging.opening import explaining_failures, open_slide
from pathal.sources.imaging.slide import Pixels, Slide, UnreadableSlideError
from pathal.sources.imaging.stored_tiles import StoredTiles, find_stored_tiles

DEFAULT_TILE_PX = 512
JPEG_QUALITY = 90
MAX_THUMBNAIL_PX = 4096


class Pyramid(BaseModel):
    """Deep Zoom geometry: `max_level` is full resolution, and each level below halves it.

    Tiles do not overlap, and those on the right and bottom edges are cropped.
    """

    width: int
    height: int
    tile_size: int
    max_level: int

    def downsample(self, level: int) -> int:
        return 1 << (self.max_level - level)

    def tile_box(self, level: int, column: int, row: int) -> tuple[int, int, int, int]:
        """Left, top, right and bottom in the level's own pixels."""
        if 0 <= level <= self.max_level and column >= 0 and row >= 0:
            step = self.downsample(level)
            left, top = column * self.tile_size, row * self.tile_size
            right = min(left + self.tile_size, -(-self.width // step))
            bottom = min(top + self.tile_size, -(-self.height // step))
            if left < right and top < bottom:
                return left, top, right, bottom
        raise NotFoundError(f"The slide has no tile {column}, {row} at level {level}.")


@dataclass(frozen=True)
class _OpenSlide:
    slide: Slide
    pyramid: Pyramid
    stored: StoredTiles | None
    modified_ns: int


class TileServer:
    """Keeps the most recently used slides open. Threads may share it.

    A slide that leaves the cache is not closed here: that happens when the last thread that is
    reading it lets go.
    """

    def __init__(self, max_slides: int = 128, max_bytes: int = 2 * 2**30) -> None:
        def cost(opened: _OpenSlide) -> float:
            # Two always stay: the one on screen and the one that is being fetched ahead.
            return min(max(opened.slide.memory_bytes, max_bytes // max_slides), max_bytes // 2)

        self._slides: LRUCache[Path, _OpenSlide] = LRUCache(max_bytes, cost)
        self._lock = threading.Lock()
        # A viewer asks for many tiles at once; they wait for one opening, and other slides do not.
        self._opening_locks = [threading.Lock() for _ in range(64)]

    def pyramid(self, path: Path) -> Pyramid:
        with self._open(path) as opened:
            return opened.pyramid

    def tile(self, path: Path, level: int, column: int, row: int) -> bytes:
        with self._open(path) as opened:
            slide, pyramid = opened.slide, opened.pyramid
            left, top, right, bottom = pyramid.tile_box(level, column, row)
            step = pyramid.downsample(level)
            if opened.stored and (jpeg := opened.stored.jpeg(step, column, row)):
                return jpeg
            size = right - left, bottom - top
            pixels = opened.stored.assembled(step, column, row, size) if opened.stored else None
            box_level0 = left * step, top * step, right * step, bottom * step
            return encode_jpeg(slide.read(box_level0, size) if pixels is None else pixels)

    def thumbnail(self, path: Path, max_side_px: int) -> bytes:
        with self._open(path) as opened:
            return encode_jpeg(opened.slide.thumbnail(min(max_side_px, MAX_THUMBNAIL_PX)))

    def close(self) -> None:
        with self._lock:
            self._slides.clear()

    @contextmanager
    def _open(self, path: Path) -> Iterator[_OpenSlide]:
        try:
            with explaining_failures(path):
                yield self._cached(path)
        except UnreadableSlideError:
            # After one error an OpenSlide handle fails for ever, so the next tile gets a new one.
            with self._lock:
                self._slides.pop(path, None)
            raise

    def _cached(self, path: Path) -> _OpenSlide:
        modified_ns = path.stat().st_mtime_ns
        with self._opening_locks[hash(path) % len(self._opening_locks)]:
            with self._lock:
                opened = self._slides.get(path)
            if opened is None or opened.modified_ns != modified_ns:
                opened = _prepare(path, modified_ns)
                with self._lock:
                    self._slides[path] = opened
            return opened


def _prepare(path: Path, modified_ns: int) -> _OpenSlide:
    slide = open_slide(path)
    stored = find_stored_tiles(path, slide)
    pyramid = Pyramid(
        width=slide.width,
        height=slide.height,
        tile_size=stored.side_px if stored else DEFAULT_TILE_PX,
        max_level=(max(slide.width, slide.height) - 1).bit_length(),
    )
    return _OpenSlide(slide, pyramid, stored, modified_ns)


def encode_jpeg(image: Image.Image | Pixels) -> bytes:
    # Not by Pillow, which holds Python's lock meanwhile, and would copy a comment from the file.
    # Without subsampling, because nuclei differ from their surroundings mostly in colour.
    jpeg: bytes = simplejpeg.encode_jpeg(np.ascontiguousarray(image), JPEG_QUALITY, "RGB", "444")
    return jpeg
