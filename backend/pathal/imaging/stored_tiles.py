"""Sending a TIFF's own JPEG tiles to the viewer, without decoding them."""

import os
import weakref
from dataclasses import dataclass
from io import BytesIO
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PLANARCONFIG, TiffFile, TiffPage

from pathal.imaging.slide import Slide, nominal_downsample

# Smaller tiles cost the viewer too many requests, and larger ones too long a first wait.
TILE_SIDES_PX = range(240, 1025)
MAX_MEAN_DIFFERENCE = 2.0
DECODER_FACTORS = (2, 4, 8)

START, END, SCAN = b"\xff\xd8", b"\xff\xd9", 0xDA
METADATA_MARKERS = frozenset([*range(0xE0, 0xF0), 0xFE])
# Adobe's marker tells a browser whether the samples are YCbCr or, as in Aperio's files, RGB.
COLOUR_MARKERS = tuple(b"\xff\xee\x00\x0eAdobe\x00\x64\0\0\0\0" + kind for kind in (b"\1", b"\0"))


@dataclass(frozen=True)
class _Level:
    index: int  # among the slide's levels
    width: int
    height: int
    offsets: NDArray[np.int64]  # [rows, columns]
    lengths: NDArray[np.int64]
    tables: bytes  # shared by the tiles, which then leave them out


class StoredTiles:
    """The levels of one file that hold square JPEG tiles, by downsample."""

    def __init__(self, path: Path, slide: Slide, side_px: int, levels: dict[float, _Level]) -> None:
        self.side_px = side_px
        self._slide = slide
        self._levels = levels
        self._headers: dict[float, bytes | None] = {}
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def jpeg(self, downsample: int, column: int, row: int) -> bytes | None:
        """None where the tile must be rendered instead."""
        level = self._levels.get(downsample)
        # Tiles on the edges are stored padded.
        if (
            not level
            or column >= level.width // self.side_px
            or row >= level.height // self.side_px
        ):
            return None
        position = int(level.lengths[row, column]), int(level.offsets[row, column])
        body = _without_metadata(os.pread(self._descriptor, *position))
        if body is None:
            return None
        if downsample not in self._headers:
            self._headers[downsample] = self._find_header(level, body, column, row)
        header = self._headers[downsample]
        return header and header + body

    def reduced(self, downsample: int, column: int, row: int) -> Image.Image | None:
        """A tile between stored levels. The JPEG decoder shrinks the finer tiles as it reads."""
        factor = next((each for each in DECODER_FACTORS if downsample / each in self._levels), None)
        if factor is None or self.side_px % factor or downsample in self._levels:
            return None
        side, tile = self.side_px // factor, Image.new("RGB", (self.side_px, self.side_px))
        for right, down in product(range(factor), repeat=2):
            stored = self.jpeg(downsample // factor, column * factor + right, row * factor + down)
            if stored is None:
                return None
            part = Image.open(BytesIO(stored), formats=["JPEG"])
            part.draft("RGB", (side, side))
            tile.paste(part, (right * side, down * side))
        return tile

    def _find_header(self, level: _Level, body: bytes, column: int, row: int) -> bytes | None:
        """The one with which a browser sees what the slide's reader sees.

        Tried on a level's first tile, because some writers' tags misstate the colour space.
        """
        left, top = column * self.side_px, row * self.side_px
        box = left, top, left + self.side_px, top + self.side_px
        expected = np.asarray(self._slide.read_level(level.index, box), dtype=np.int16)

        def difference(header: bytes) -> float:
            decoded = np.asarray(Image.open(BytesIO(header + body), formats=["JPEG"]))
            return np.abs(decoded - expected).mean() if decoded.shape == expected.shape else np.inf

        differences = {
            header: difference(header)
            for header in (START + marker + level.tables for marker in COLOUR_MARKERS)
        }
        best = min(differences, key=differences.__getitem__)
        return best if differences[best] <= MAX_MEAN_DIFFERENCE else None


def find_stored_tiles(path: Path, slide: Slide) -> StoredTiles | None:
    if not slide.tiles_on_grid or slide.to_srgb is not None:
        return None
    levels: dict[float, _Level] = {}
    with TiffFile(path) as tiff:
        first = tiff.pages.first
        side = first.tilewidth
        for page in (*tiff.pages, *(first.pages or ())):
            if isinstance(page, TiffPage) and _has_jpeg_tiles(page, side):
                width, height = page.imagewidth, page.imagelength
                downsample = nominal_downsample((slide.width, slide.height), (width, height))
                if downsample in slide.downsamples and downsample not in levels:
                    grid = -(-height // side), -(-width // side)
                    levels[downsample] = _Level(
                        slide.downsamples.index(downsample),
                        width,
                        height,
                        np.reshape(page.dataoffsets, grid),
                        np.reshape(page.databytecounts, grid),
                        _tables(page.jpegtables or b""),
                    )
    return StoredTiles(path, slide, side, levels) if levels else None


def _has_jpeg_tiles(page: TiffPage, side_px: int) -> bool:
    return (
        page.compression == COMPRESSION.JPEG
        and page.planarconfig == PLANARCONFIG.CONTIG
        and (page.samplesperpixel, page.bitspersample, page.imagedepth) == (3, 8, 1)
        and page.tile == (side_px, side_px)
        and side_px in TILE_SIDES_PX
    )


def _tables(stream: bytes) -> bytes:
    return (_without_metadata(stream) or END).removesuffix(END)


def _without_metadata(stream: bytes) -> bytes | None:
    """What follows the start marker, less comments and application data. None if it is broken."""
    if not (stream.startswith(START) and stream.endswith(END)):
        return None
    kept, position = [], len(START)
    while position < len(stream) - len(END) and stream[position + 1] != SCAN:
        if stream[position] != 0xFF:
            return None
        after = position + 2 + int.from_bytes(stream[position + 2 : position + 4])
        if stream[position + 1] not in METADATA_MARKERS:
            kept.append(stream[position:after])
        position = after
    return b"".join([*kept, stream[position:]]) if position < len(stream) else None
