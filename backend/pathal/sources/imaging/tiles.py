"""Deep Zoom tiles and thumbnails for the viewer."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simplejpeg
from cachetools import LRUCache
from PIL import Image
from pydantic import BaseModel

from pathal.core.errors import NotFoundError
from pathal.sources.imaging.colour import apply_by_table
from pathal.sources.imaging.opening import explaining_failures, open_slide
from pathal.sources.imaging.slide import Pixels, Slide, UnreadableSlideError
from pathal.sources.imaging.stored_tiles import StoredTiles, find_stored_tiles
from pathal.sources.imaging.stripes import Stripes, find_stripes

DEFAULT_TILE_PX = 512
JPEG_QUALITY = 90
# For tiles that are shown at about their own size. It saves a third of their bytes.
UNMAGNIFIED_JPEG_QUALITY = 80
MAX_THUMBNAIL_PX = 4096
# So long may tiles go on coming from a file that has changed. On a share, to ask is a round trip.
RECHECK_SECONDS = 1
FILES_A_SLIDE = 4  # A DICOM series that keeps more open counts as several slides.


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

    def is_magnified(self, level: int) -> bool:
        """The viewer zooms past full resolution, and puts a level of one tile behind the others."""
        is_one_tile = max(self.width, self.height) <= self.tile_size * self.downsample(level)
        return level == self.max_level or is_one_tile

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


Stamps = dict[Path, tuple[int, int]]


def _stamps(paths: Iterable[Path]) -> Stamps:
    return {path: ((stat := path.stat()).st_mtime_ns, stat.st_size) for path in paths}


@dataclass
class _OpenSlide:
    slide: Slide
    pyramid: Pyramid
    stored: StoredTiles | Stripes | None
    stamps: Stamps
    checked_at: float

    def is_current(self, within_seconds: float) -> bool:
        if (now := time.monotonic()) - self.checked_at >= within_seconds:
            try:
                if _stamps(self.stamps) != self.stamps:
                    return False
            except OSError:  # Opening it again says what is wrong.
                return False
            self.checked_at = now
        return True


class TileServer:
    """Keeps the most recently used slides open. Threads may share it.

    A slide that leaves the cache is not closed here: that happens when the last thread that is
    reading it lets go.
    """

    def __init__(self, max_slides: int = 128, max_bytes: int = 2 * 2**30) -> None:
        def cost(opened: _OpenSlide) -> float:
            share = -(-len(opened.stamps) // FILES_A_SLIDE) * (max_bytes // max_slides)
            # Two always stay: the one on screen and the one that is being fetched ahead.
            return min(max(opened.slide.memory_bytes, share), max_bytes // 2)

        self._slides: LRUCache[Path, _OpenSlide] = LRUCache(max_bytes, cost)
        self._lock = threading.Lock()
        # A viewer asks for many tiles at once; they wait for one opening, and other slides do not.
        self._opening_locks = [threading.Lock() for _ in range(64)]

    def pyramid(self, path: Path) -> Pyramid:
        with self._open(path, checked_within=0) as opened:
            return opened.pyramid

    def tile_at_hand(self, path: Path, level: int, column: int, row: int) -> bytes | None:
        """The tile, if it is sent as stored and is in memory. It never waits for storage."""
        with self._lock:
            opened = self._slides.get(path)
        if opened is None or time.monotonic() - opened.checked_at >= RECHECK_SECONDS:
            return None
        if opened.stored is None or opened.slide.to_srgb or level > opened.pyramid.max_level:
            return None
        return opened.stored.jpeg(opened.pyramid.downsample(level), column, row, wait=False)

    def tile(self, path: Path, level: int, column: int, row: int) -> bytes:
        with self._open(path) as opened:
            slide, pyramid = opened.slide, opened.pyramid
            left, top, right, bottom = pyramid.tile_box(level, column, row)
            step = pyramid.downsample(level)
            stored, to_srgb = opened.stored, slide.to_srgb
            if stored and to_srgb is None and (jpeg := stored.jpeg(step, column, row)):
                return jpeg
            size = right - left, bottom - top
            quality = JPEG_QUALITY if pyramid.is_magnified(level) else UNMAGNIFIED_JPEG_QUALITY
            if stored and (pixels := stored.assembled(step, column, row, size)) is not None:
                return encode_jpeg(apply_by_table(to_srgb, pixels) if to_srgb else pixels, quality)
            box_level0 = left * step, top * step, right * step, bottom * step
            return encode_jpeg(slide.read(box_level0, size), quality)

    def thumbnail(self, path: Path, max_side_px: int) -> bytes:
        with self._open(path) as opened:
            return encode_jpeg(opened.slide.thumbnail(min(max_side_px, MAX_THUMBNAIL_PX)))

    @contextmanager
    def _open(self, path: Path, checked_within: float = RECHECK_SECONDS) -> Iterator[_OpenSlide]:
        try:
            with explaining_failures(path):
                yield self._cached(path, checked_within)
        except UnreadableSlideError:
            # After one error an OpenSlide handle fails for ever, so the next tile gets a new one.
            with self._lock:
                self._slides.pop(path, None)
            raise

    def _cached(self, path: Path, checked_within: float) -> _OpenSlide:
        with self._opening_locks[hash(path) % len(self._opening_locks)]:
            with self._lock:
                opened = self._slides.get(path)
            if opened is None or not opened.is_current(checked_within):
                opened = _prepare(path)
                with self._lock:
                    self._slides[path] = opened
            return opened


def _prepare(path: Path) -> _OpenSlide:
    checked_at, stamps = time.monotonic(), _stamps([path])
    slide = open_slide(path)
    stored = find_stored_tiles(path, slide) or find_stripes(path, slide)
    pyramid = Pyramid(
        width=slide.width,
        height=slide.height,
        tile_size=stored.side_px if stored else DEFAULT_TILE_PX,
        max_level=(max(slide.width, slide.height) - 1).bit_length(),
    )
    stamps |= _stamps(stored.paths - {path} if stored else ())
    return _OpenSlide(slide, pyramid, stored, stamps, checked_at)


def encode_jpeg(image: Image.Image | Pixels, quality: int = JPEG_QUALITY) -> bytes:
    # Not by Pillow, which holds Python's lock meanwhile, and would copy a comment from the file.
    # Without subsampling, because nuclei differ from their surroundings mostly in colour.
    pixels = np.ascontiguousarray(image)
    jpeg: bytes = simplejpeg.encode_jpeg(pixels, quality, "RGBX"[: pixels.shape[2]], "444")
    return jpeg
