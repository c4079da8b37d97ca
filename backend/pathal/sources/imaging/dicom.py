"""What the headers of a DICOM series say. OpenSlide reads its pixels.

pydicom is imported on first use: that is slow, and most cohorts have no DICOM.
"""

from functools import lru_cache
from pathlib import Path

from imagecodecs import jpeg2k_decode

from pathal.sources.imaging.colour_space import holds_ycbcr, jpeg_holds_ycbcr
from pathal.sources.imaging.formats import slide_files
from pathal.sources.imaging.levels import StoredLevel

PIXEL_DATA_HEADER_BYTES = 12


def dicom_levels(path: Path) -> dict[Path, StoredLevel]:
    """The files of the series that hold a level, from the largest and finest on."""
    found = {file: _read_level(file, file.stat().st_mtime_ns) for file in slide_files(path)}
    levels = [(file, level) for file, level in found.items() if level]
    levels.sort(key=lambda each: (-each[1].size[0], -each[1].size[1], each[1].spacing or 0))
    return dict(levels)


@lru_cache(maxsize=10_000)
def _read_level(path: Path, _modified: int) -> StoredLevel | None:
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
    return StoredLevel(
        size=(header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows),
        tile=(header.Columns, header.Rows),
        spacing=float(spacing[1]) if spacing else None,
        tagged_ycbcr=tagged,
        holds_ycbcr=holds,
    )
