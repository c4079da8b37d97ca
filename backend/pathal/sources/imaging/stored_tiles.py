"""A slide's own tiles: for the viewer unchanged, if they are JPEG and fit, or else decoded."""

import threading
from pathlib import Path

import numpy as np
from imagecodecs import Jpeg2kError, jpeg2k_decode
from PIL import Image
from simplejpeg import decode_jpeg

from pathal.sources.imaging.jpeg import START, without_metadata
from pathal.sources.imaging.jpeg2000 import halved
from pathal.sources.imaging.slide import Pixels, Size, Slide
from pathal.sources.imaging.tile_grids import TileGrid, find_grids

MAX_MEAN_DIFFERENCE = 2.0
DECODER_FACTORS = (1, 2, 4, 8)

# Adobe's marker tells a browser whether the samples are YCbCr or, as in Aperio's files, RGB.
COLOUR_MARKERS = tuple(b"\xff\xee\x00\x0eAdobe\x00\x64\0\0\0\0" + kind for kind in (b"\1", b"\0"))


class StoredTiles:
    """The levels that hold square JPEG or JPEG 2000 tiles, by downsample.

    Colours are as stored, before any profile. Each method gives None where the tile must come from
    the slide's reader instead.
    """

    def __init__(self, slide: Slide, levels: dict[float, TileGrid]) -> None:
        self.side_px = next(iter(levels.values())).side_px
        self.paths = {level.file.path for level in levels.values()}
        self._slide = slide
        self._levels = levels
        self._headers: dict[int, bytes | None] = {}
        self._finding_header = threading.Lock()

    def jpeg(self, downsample: int, column: int, row: int, *, wait: bool = True) -> bytes | None:
        """Without `wait`, only if that takes nothing from storage."""
        level = self._levels.get(downsample)
        if level is None or not level.is_jpeg or not (wait or level.index in self._headers):
            return None
        # Tiles on the edges are stored padded.
        if column >= level.size[0] // self.side_px or row >= level.size[1] // self.side_px:
            return None
        [stored] = level.read(range(column, column + 1), row, wait=wait)
        return self._whole(level, stored, column, row)

    def decoded(self, downsample: float, column: int, row: int) -> Pixels | None:
        """Without the padding that tiles on the edges are stored with."""
        level, side = self._levels.get(downsample), self.side_px
        if level is None or min(column, row) < 0:
            return None
        width, height = level.size[0] - column * side, level.size[1] - row * side
        if min(width, height) < 1:
            return None
        pixels = _decode(self._streams(level, range(column, column + 1), row)[0], level, side)
        return None if pixels is None else pixels[:height, :width]

    def assembled(self, downsample: int, column: int, row: int, size: Size) -> Pixels | None:
        """A tile that cannot be sent as it is, from the stored tiles that cover it."""
        factor = next((each for each in DECODER_FACTORS if downsample / each in self._levels), None)
        if factor is None or self.side_px % factor:
            return None
        level, side = self._levels[downsample / factor], self.side_px // factor
        # The level's last pixel can fall short of the tile's, and beyond it there is only padding.
        width = min(size[0], level.size[0] // factor - column * self.side_px)
        height = min(size[1], level.size[1] // factor - row * self.side_px)
        if min(width, height) < 1:
            return None
        tile = np.empty((self.side_px, self.side_px, 3), np.uint8)
        columns = range(column * factor, column * factor - (-width // side))
        for top in range(0, height, side):
            streams = self._streams(level, columns, row * factor + top // side)
            for left, stream in zip(range(0, width, side), streams, strict=True):
                if (part := _decode(stream, level, side)) is None:
                    return None
                tile[top : top + side, left : left + side] = part
        tile[:, width : size[0]] = tile[:, width - 1 : width]
        tile[height : size[1]] = tile[height - 1]
        return tile[: size[1], : size[0]]

    def _streams(self, level: TileGrid, columns: range, row: int) -> list[bytes | None]:
        stored = zip(level.read(columns, row), columns, strict=True)
        return [self._whole(level, each, column, row) for each, column in stored]

    def _whole(self, level: TileGrid, stored: bytes, column: int, row: int) -> bytes | None:
        body = without_metadata(stored) if level.is_jpeg else stored
        if not body:
            return None
        if level.index not in self._headers:
            with self._finding_header:  # A viewer asks for many tiles at once.
                if level.index not in self._headers:
                    self._headers[level.index] = self._find_header(level, body, column, row)
        header = self._headers[level.index]
        return None if header is None else header + body

    def _find_header(self, level: TileGrid, body: bytes, column: int, row: int) -> bytes | None:
        """The one with which a decoder sees what the slide's reader sees.

        Tried on a level's first tile, because some writers' tags misstate the colour space.
        """
        (width, height), left, top = level.size, column * self.side_px, row * self.side_px
        right, bottom = min(left + self.side_px, width), min(top + self.side_px, height)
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


def _decode(stream: bytes | None, level: TileGrid, side_px: int) -> Pixels | None:
    """None for an odd tile. The slide's reader then reads it, or says that it is damaged."""
    pixels: Pixels
    if stream is None:
        return None
    try:
        if level.is_jpeg:  # The decoder shrinks it as it reads.
            pixels = decode_jpeg(stream, min_height=side_px, min_width=side_px)
        else:
            times = (level.side_px // side_px).bit_length() - 1
            pixels = jpeg2k_decode(halved(stream, times) if times else stream)
            if len(pixels) > side_px:
                pixels = np.asarray(Image.fromarray(pixels).reduce(len(pixels) // side_px))
    except (ValueError, Jpeg2kError):
        return None
    return pixels if pixels.shape == (side_px, side_px, 3) else None


def find_stored_tiles(path: Path, slide: Slide) -> StoredTiles | None:
    levels = find_grids(path, slide)
    return StoredTiles(slide, levels) if levels else None
