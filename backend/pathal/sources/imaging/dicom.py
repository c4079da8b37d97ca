"""What the headers of a DICOM series say, and where its frames lie. OpenSlide reads its pixels.

pydicom is imported on first use: that is slow, and most cohorts have no DICOM.
"""

import struct
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from imagecodecs import jpeg2k_decode
from numpy.typing import NDArray

from pathal.sources.imaging.colour_space import holds_ycbcr, jpeg_holds_ycbcr
from pathal.sources.imaging.formats import slide_files
from pathal.sources.imaging.jpeg import END
from pathal.sources.imaging.levels import StoredLevel

PIXEL_DATA_HEADER_BYTES = 12
ITEM = struct.Struct("<4sI")  # Before each piece of the pixel data: a tag, and the piece's length.
ITEM_TAG = b"\xfe\xff\x00\xe0"


@dataclass(frozen=True)
class Frames:
    """A compressed frame for every tile, row by row."""

    count: int
    is_jpeg: bool  # Or else JPEG 2000.


@dataclass(frozen=True)
class DicomLevel(StoredLevel):
    frames: Frames | None = None


def dicom_levels(path: Path) -> dict[Path, DicomLevel]:
    """The files of the series that hold a level, from the largest and finest on."""
    found = {file: _read_level(file, file.stat().st_mtime_ns) for file in slide_files(path)}
    levels = [(file, level) for file, level in found.items() if level]
    levels.sort(key=lambda each: (-each[1].size[0], -each[1].size[1], each[1].spacing or 0))
    return dict(levels)


@lru_cache(maxsize=10_000)
def _read_level(path: Path, _modified: int) -> DicomLevel | None:
    from pydicom import Dataset, dcmread, encaps, uid

    with path.open("rb") as file:
        header = dcmread(file, stop_before_pixels=True)
        if "VOLUME" not in header.get("ImageType", ()) or "TotalPixelMatrixRows" not in header:
            return None
        syntax = header.file_meta.TransferSyntaxUID
        tagged = holds = header.PhotometricInterpretation != "RGB"
        is_jpeg = syntax == uid.JPEGBaseline8Bit
        if is_jpeg or (syntax in uid.JPEG2000TransferSyntaxes and not tagged):
            file.seek(PIXEL_DATA_HEADER_BYTES, 1)
            encaps.parse_basic_offsets(file)
            tile = next(encaps.generate_fragments(file))
            holds = (
                jpeg_holds_ycbcr(tile, None, tagged_ycbcr=tagged)
                if is_jpeg
                else holds_ycbcr(tile, jpeg2k_decode, claimed=False)
            )
    [shared, *_] = header.get("SharedFunctionalGroupsSequence") or [Dataset()]
    [measures, *_] = shared.get("PixelMeasuresSequence") or [Dataset()]
    spacing = measures.get("PixelSpacing")  # between rows, then between columns
    width, height = header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows
    tiles = -(-width // header.Columns) * -(-height // header.Rows)
    is_whole_grid = (
        header.get("DimensionOrganizationType") == "TILED_FULL"
        and header.get("NumberOfFrames") == tiles
        and (is_jpeg or syntax in uid.JPEG2000TransferSyntaxes)
    )
    return DicomLevel(
        size=(width, height),
        tile=(header.Columns, header.Rows),
        frames=Frames(tiles, is_jpeg) if is_whole_grid else None,
        spacing=float(spacing[1]) if spacing else None,
        tagged_ycbcr=tagged,
        holds_ycbcr=holds,
    )


def locate_frames(path: Path, frames: Frames) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None:
    """The offset and length of each, for `unwrap_frame`. None if they cannot be told apart."""
    from pydicom import dcmread, encaps

    with path.open("rb") as file:
        header = dcmread(file, stop_before_pixels=True, specific_tags=["ExtendedOffsetTable"])
        file.seek(PIXEL_DATA_HEADER_BYTES, 1)
        try:
            table = np.array(encaps.parse_basic_offsets(file), np.int64)
            if extended := header.get("ExtendedOffsetTable"):
                table = np.frombuffer(extended, "<i8")
            starts = (
                table + file.tell() if len(table) else np.array(encaps.parse_fragments(file)[1])
            )
            if len(starts) != frames.count:
                return None
            file.seek(starts[-1])
            _, last_length = ITEM.unpack(file.read(ITEM.size))
        except (ValueError, struct.error):  # OpenSlide then reads what it can.
            return None
    lengths = np.append(np.diff(starts), ITEM.size + last_length)
    fits = lengths.min() > 0 and starts[-1] + lengths[-1] <= path.stat().st_size
    return (starts, lengths) if fits else None


def unwrap_frame(item: bytes) -> bytes:
    """Empty if the frame is stored in several pieces."""
    if not item.startswith(ITEM.pack(ITEM_TAG, max(0, len(item) - ITEM.size))):
        return b""
    is_padded = item.endswith(END, 0, -1)  # To an even length.
    return item[ITEM.size : len(item) - is_padded]
