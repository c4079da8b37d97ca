"""A TIFF's own tiles: for the viewer unchanged, if they are JPEG and fit, or else decoded."""

import math
import os
import threading
import weakref
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from imagecodecs import jpeg2k_decode
from numpy.typing import NDArray
from PIL import Image
from simplejpeg import decode_jpeg
from tifffile import COMPRESSION, PLANARCONFIG, TiffFile, TiffPage

from pathal.sources.imaging.jpeg import END, START, without_metadata
from pathal.sources.imaging.slide import Pixels, Size, Slide

# Smaller tiles cost the viewer too many requests, and larger ones too long a first wait.
TILE_SIDES_PX = range(240, 1025)
MAX_MEAN_DIFFERENCE = 2.0
DECODER_FACTORS = (1, 2, 4, 8)
CODECS = (COMPRESSION.JPEG, COMPRESSION.APERIO_JP2000_RGB, COMPRESSION.JPEG2000)

# Adobe's marker tells a browser whether the samples are YCbCr or, as in Aperio's files, RGB.
COLOUR_MARKERS = tuple(b"\xff\xee\x00\x0eAdobe\x00\x64\0\0\0\0" + kind for kind in (b"\1", b"\0"))


@dataclass(frozen=True)
class _Level:
    index: int  # among the slide's levels
    width: int
    height: int
    offsets: NDArray[np.int64]  # [rows, columns]
    lengths: NDArray[np.int64]
    is_jpeg: bool
    tables: bytes  # shared by the tiles, which then leave them out


class StoredTiles:
    """The levels of one file that hold square JPEG or JPEG 2000 tiles, by downsample.

    Each method gives None where the tile must come from the slide's reader instead.
    """

    def __init__(self, path: Path, slide: Slide, side_px: int, levels: dict[float, _Level]) -> None:
        self.side_px = side_px
        self._slide = slide
        self._levels = levels
        self._headers: dict[int, bytes | None] = {}
        self._finding_header = threading.Lock()
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def jpeg(self, downsample: int, column: int, row: int) -> bytes | None:
        level = self._levels.get(downsample)
        if level is None or not level.is_jpeg:
            return None
        # Tiles on the edges are stored padded.
        if column >= level.width // self.side_px or row >= level.height // self.side_px:
            return None
        return self._stream(level, column, row)

    def decoded(self, downsample: float, column: int, row: int) -> Pixels | None:
        """Without the padding that tiles on the edges are stored with."""
        level, side = self._levels.get(downsample), self.side_px
        if level is None or min(column, row) < 0:
            return None
        width, height = level.width - column * side, level.height - row * side
        if min(width, height) < 1:
            return None
        pixels = _decode(self._stream(level, column, row), level, side)
        return None if pixels is None else pixels[:height, :width]

    def assembled(self, downsample: int, column: int, row: int, size: Size) -> Pixels | None:
        """A tile that cannot be sent as it is, from the stored tiles that cover it."""
        factor = next((each for each in DECODER_FACTORS if downsample / each in self._levels), None)
        if factor is None or self.side_px % factor:
            return None
        level, side = self._levels[downsample / factor], self.side_px // factor
        # The level's last pixel can fall short of the tile's, and beyond it there is only padding.
        width = min(size[0], level.width // factor - column * self.side_px)
        height = min(size[1], level.height // factor - row * self.side_px)
        if min(width, height) < 1:
            return None
        tile = np.empty((self.side_px, self.side_px, 3), np.uint8)
        for top, left in product(range(0, height, side), range(0, width, side)):
            stream = self._stream(level, column * factor + left // side, row * factor + top // side)
            if (part := _decode(stream, level, side)) is None:
                return None
            tile[top : top + side, left : left + side] = part
        tile[:, width : size[0]] = tile[:, width - 1 : width]
        tile[height : size[1]] = tile[height - 1]
        return tile[: size[1], : size[0]]

    def _stream(self, level: _Level, column: int, row: int) -> bytes | None:
        position = int(level.lengths[row, column]), int(level.offsets[row, column])
        stored = os.pread(self._descriptor, *position)
        body = without_metadata(stored) if level.is_jpeg else stored
        if not body:
            return None
        if level.index not in self._headers:
            with self._finding_header:  # A viewer asks for many tiles at once.
                if level.index not in self._headers:
                    self._headers[level.index] = self._find_header(level, body, column, row)
        header = self._headers[level.index]
        return None if header is None else header + body

    def _find_header(self, level: _Level, body: bytes, column: int, row: int) -> bytes | None:
        """The one with which a decoder sees what the slide's reader sees.

        Tried on a level's first tile, because some writers' tags misstate the colour space.
        """
        left, top = column * self.side_px, row * self.side_px
        right, bottom = min(left + self.side_px, level.width), min(top + self.side_px, level.height)
        read = self._slide.read_level(level.index, (left, top, right, bottom))
        expected = np.asarray(read, dtype=np.int16)

        def difference(header: bytes) -> float:
            if (decoded := _decode(header + body, level, self.side_px)) is None:
                return np.inf
            return float(np.abs(decoded[: read.height, : read.width] - expected).mean())

        jpeg_headers = [START + marker + level.tables for marker in COLOUR_MARKERS]
        differences = {
            each: difference(each) for each in (jpeg_headers if level.is_jpeg else [b""])
        }
        best = min(differences, key=differences.__getitem__)
        return best if differences[best] <= MAX_MEAN_DIFFERENCE else None


def _decode(stream: bytes | None, level: _Level, side_px: int) -> Pixels | None:
    """None for an odd tile. The slide's reader then reads it, or says that it is damaged."""
    pixels: Pixels
    if stream is None:
        return None
    try:
        if level.is_jpeg:  # The decoder shrinks it as it reads.
            pixels = decode_jpeg(stream, min_height=side_px, min_width=side_px)
        elif len(pixels := jpeg2k_decode(stream)) > side_px:
            pixels = np.asarray(Image.fromarray(pixels).reduce(len(pixels) // side_px))
    except ValueError:
        return None
    return pixels if pixels.shape == (side_px, side_px, 3) else None


def find_stored_tiles(path: Path, slide: Slide) -> StoredTiles | None:
    if not slide.page_sizes or slide.to_srgb is not None:
        return None
    levels: dict[float, _Level] = {}
    with TiffFile(path) as tiff:
        first = tiff.pages.first
        side = first.tilewidth
        for page in (*tiff.pages, *(first.pages or ())):
            if isinstance(page, TiffPage) and _has_usable_tiles(page, side):
                size = page.imagewidth, page.imagelength
                if size in slide.page_sizes:
                    index = slide.page_sizes.index(size)
                    levels.setdefault(slide.downsamples[index], _level(page, slide, index))
    return StoredTiles(path, slide, side, levels) if levels else None


def _level(page: TiffPage, slide: Slide, index: int) -> _Level:
    downsample = slide.downsamples[index]
    grid = -(-page.imagelength // page.tilelength), -(-page.imagewidth // page.tilewidth)
    return _Level(
        index,
        min(page.imagewidth, math.ceil(slide.width / downsample)),
        min(page.imagelength, math.ceil(slide.height / downsample)),
        np.reshape(page.dataoffsets, grid),
        np.reshape(page.databytecounts, grid),
        page.compression == COMPRESSION.JPEG,
        _tables(page.jpegtables or b""),
    )


def _has_usable_tiles(page: TiffPage, side_px: int) -> bool:
    return (
        page.compression in CODECS
        and page.planarconfig == PLANARCONFIG.CONTIG
        and (page.samplesperpixel, page.bitspersample, page.imagedepth) == (3, 8, 1)
        and page.tile == (side_px, side_px)
        and side_px in TILE_SIDES_PX
    )


def _tables(stream: bytes) -> bytes:
    return (without_metadata(stream) or END).removesuffix(END)
