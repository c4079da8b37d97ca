"""Where the compressed tiles of each level lie in a TIFF, or in the files of a DICOM series."""

import math
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, PLANARCONFIG, TiffFile, TiffPage

from pathal.sources.imaging import dicom
from pathal.sources.imaging.jpeg import END, without_metadata
from pathal.sources.imaging.scanner import DicomSlide
from pathal.sources.imaging.slide import Size, Slide

# Smaller tiles cost the viewer too many requests, and larger ones too long a first wait.
TILE_SIDES_PX = range(240, 1025)
CODECS = (COMPRESSION.JPEG, COMPRESSION.APERIO_JP2000_RGB, COMPRESSION.JPEG2000)

Integers = NDArray[np.int64]
Places = tuple[Integers, Integers]  # Each tile's offset and length, row by row.


class OpenFile:
    """Threads may share it, and it closes when the last reference goes."""

    def __init__(self, path: Path) -> None:
        self.path, self._descriptor = path, os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)

    def read(self, offsets: list[int], lengths: list[int]) -> list[bytes]:
        """Pieces that lie close together take one read, as each is a round trip to a share."""
        pieces = list(zip(offsets, lengths, strict=True))
        start, end = min(offsets), max(offset + length for offset, length in pieces)
        if end - start > 2 * sum(lengths):
            return [os.pread(self._descriptor, length, offset) for offset, length in pieces]
        whole = os.pread(self._descriptor, end - start, start)
        return [whole[offset - start : offset - start + length] for offset, length in pieces]

    def read_cached(self, offsets: list[int], lengths: list[int]) -> list[bytes]:
        """Empty for a piece that the system does not hold in memory, or will not say so of."""
        pieces = []
        for offset, length in zip(offsets, lengths, strict=True):
            piece, done = bytearray(length), 0
            with suppress(OSError, AttributeError):  # Only Linux has the flag.
                done = os.preadv(self._descriptor, [piece], offset, os.RWF_NOWAIT)
            pieces.append(bytes(piece) if done == length else b"")
        return pieces


@dataclass(kw_only=True, eq=False)
class TileGrid:
    """One level's square tiles."""

    index: int  # among the slide's levels
    size: Size  # without any padding
    side_px: int
    columns: int
    is_jpeg: bool
    tables: bytes = b""  # shared by the tiles, which then leave them out
    file: OpenFile
    locate: Callable[[], Places | None]  # It can take a read for each tile, so it is put off.
    unwrap: Callable[[bytes], bytes] = bytes
    _places: list[Places | None] = field(default_factory=list)
    _locating: threading.Lock = field(default_factory=threading.Lock)

    def read(self, columns: range, row: int, *, wait: bool = True) -> list[bytes]:
        """Empty for a tile that is not there as it should be."""
        with self._locating:
            self._places = self._places or [self.locate()]
        if (places := self._places[0]) is None:
            return [b""] * len(columns)
        wanted = slice(row * self.columns + columns.start, row * self.columns + columns.stop)
        read = self.file.read if wait else self.file.read_cached
        return list(map(self.unwrap, read(*(each[wanted].tolist() for each in places))))


def find_grids(path: Path, slide: Slide) -> dict[float, TileGrid]:
    """By downsample: the levels whose tiles have the same size as the finest such level's."""
    if isinstance(slide, DicomSlide):
        grids = _of_dicom(slide)
    else:
        grids = _of_tiff(path, slide) if slide.page_sizes else []
    grids = sorted((each for each in grids if each.side_px in TILE_SIDES_PX), key=lambda g: g.index)
    alike = (each for each in reversed(grids) if each.side_px == grids[0].side_px)
    return {slide.downsamples[each.index]: each for each in alike}


def _unpadded(slide: Slide, index: int, size: Size) -> Size:
    downsample = slide.downsamples[index]
    return (
        min(size[0], math.ceil(slide.width / downsample)),
        min(size[1], math.ceil(slide.height / downsample)),
    )


def _of_tiff(path: Path, slide: Slide) -> list[TileGrid]:
    file, grids = OpenFile(path), []
    with TiffFile(path) as tiff:
        first = tiff.pages.first
        for page in (*tiff.pages, *(first.pages or ())):
            if isinstance(page, TiffPage) and _has_usable_tiles(page, first.tilewidth):
                size = page.imagewidth, page.imagelength
                if size in slide.page_sizes:
                    grids.append(_of_page(page, file, slide, slide.page_sizes.index(size)))
    return grids


def _of_page(page: TiffPage, file: OpenFile, slide: Slide, index: int) -> TileGrid:
    shape = -(-page.imagelength // page.tilelength), -(-page.imagewidth // page.tilewidth)
    offsets, lengths = (
        np.reshape(each, math.prod(shape)) for each in (page.dataoffsets, page.databytecounts)
    )
    return TileGrid(
        index=index,
        size=_unpadded(slide, index, (page.imagewidth, page.imagelength)),
        side_px=page.tilewidth,
        columns=shape[1],
        is_jpeg=page.compression == COMPRESSION.JPEG,
        tables=(without_metadata(page.jpegtables or b"") or END).removesuffix(END),
        file=file,
        locate=lambda: (offsets, lengths),
    )


def _has_usable_tiles(page: TiffPage, side_px: int) -> bool:
    return (
        page.compression in CODECS
        and page.planarconfig == PLANARCONFIG.CONTIG
        and (page.samplesperpixel, page.bitspersample, page.imagedepth) == (3, 8, 1)
        and page.tile == (side_px, side_px)
    )


def _of_dicom(slide: DicomSlide) -> list[TileGrid]:
    return [
        TileGrid(
            index=index,
            size=_unpadded(slide, index, level.size),
            side_px=level.tile[0],
            columns=-(-level.size[0] // level.tile[0]),
            is_jpeg=level.frames.is_jpeg,
            file=OpenFile(path),
            locate=partial(dicom.locate_frames, path, level.frames),
            unwrap=dicom.unwrap_frame,
        )
        for index, (path, level) in slide.level_files.items()
        if level.frames and level.tile[0] == level.tile[1]
    ]
