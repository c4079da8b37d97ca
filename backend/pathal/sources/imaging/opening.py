"""Choosing the reader for a file, and saying why a file cannot be read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from openslide import OpenSlide, OpenSlideError
from PIL import UnidentifiedImageError
from tifffile import COMPRESSION, TiffFile

from pathal.core.errors import PathalError
from pathal.sources.imaging.formats import SCANNER_SUFFIXES, UNSUPPORTED_SUFFIXES
from pathal.sources.imaging.plain import open_plain_image
from pathal.sources.imaging.scanner import PLAIN_TIFF_VENDORS, DicomSlide, ScannerSlide
from pathal.sources.imaging.slide import Slide, UnreadableSlideError
from pathal.sources.imaging.tiff import INCOMPLETE, needs_tifffile, open_tiff
from pathal.sources.imaging.tiff_tags import stored_level, tiled_pages

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
TILED_TIFF_VENDORS = (*PLAIN_TIFF_VENDORS, "argos", "huron", "leica", "philips", "ventana")
# Some of these hold a preview that Pillow or tifffile would take for the slide.
REFUSALS = {
    ".mrxs": "An MRXS file needs the folder of the same name beside it. Copy that folder too.",
    ".dcm": "This is not a DICOM whole-slide image. Export other DICOM images as PNG or TIFF.",
} | dict.fromkeys(
    UNSUPPORTED_SUFFIXES, "This scanner's format is not supported. Export the slide as OME-TIFF."
)


def open_slide(path: Path) -> Slide:
    """Open by content, whatever the extension. Read inside `explaining_failures`, too."""
    with explaining_failures(path):
        with path.open("rb") as file:
            magic = file.read(4)
        if not magic:
            raise UnreadableSlideError("The file is empty. Copy it again from its source.")
        # An MRXS file is itself a JPEG thumbnail, so OpenSlide is asked before Pillow.
        if vendor := OpenSlide.detect_format(path):
            return _open_scan(path, vendor)
        if refusal := REFUSALS.get(path.suffix.lower()):
            raise UnreadableSlideError(refusal)
        if magic not in TIFF_MAGIC:
            return open_plain_image(path)
        if path.suffix.lower() in SCANNER_SUFFIXES:
            raise UnreadableSlideError(INCOMPLETE)
        return open_tiff(path)


def _open_scan(path: Path, vendor: str) -> Slide:
    """A file that OpenSlide knows, though it may refuse or misread it."""
    if vendor == "dicom":
        return DicomSlide(path)
    levels = []
    if vendor in TILED_TIFF_VENDORS:
        with TiffFile(path) as tiff:
            levels = [stored_level(page) for page in tiled_pages(tiff)]
            loses_something = vendor == "generic-tiff" and needs_tifffile(tiff)
            # Its libtiff calls such tiles damaged, unless their bytes are a multiple of 1,024.
            is_uncompressed = tiff.pages.first.compression == COMPRESSION.NONE
        is_misread = is_uncompressed or any(level.mistagged for level in levels)
        if loses_something or (vendor in PLAIN_TIFF_VENDORS and is_misread):
            return open_tiff(path)
    try:
        return ScannerSlide(path, levels)
    except OpenSlideError as error:
        if vendor == "zeiss":
            from pathal.sources.imaging.czi import CziSlide

            return CziSlide(path)
        if vendor in PLAIN_TIFF_VENDORS and "Unsupported TIFF compression" in str(error):
            return open_tiff(path)
        if "Bad direction attribute" in str(error):
            raise UnreadableSlideError(
                "This BIF file joins its tiles as the Ventana DP 200 and DP 600 do, which "
                "OpenSlide cannot read. Export the slide as TIFF or DICOM, or convert it to "
                "OME-TIFF with Bio-Formats."
            ) from error
        raise


@contextmanager
def explaining_failures(path: Path) -> Iterator[None]:
    """Turn a failure to read this file into a message with the cause and the remedy."""
    try:
        yield
    except PathalError:
        raise
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UnreadableSlideError(
            "The file is missing. Put it back, or relink the folder if it has moved."
        ) from error
    except IsADirectoryError as error:
        raise UnreadableSlideError("This is a folder. Name one of the slides in it.") from error
    except PermissionError as error:
        raise UnreadableSlideError(
            "Permission to read the file was denied. Give it to the account that runs pathal."
        ) from error
    except UnidentifiedImageError as error:
        raise UnreadableSlideError(
            "The file is not in a supported format, or its header is damaged. Use a scanner "
            "format that OpenSlide reads, OME-TIFF, TIFF, JPEG, PNG, BMP or WebP."
        ) from error
    except MemoryError as error:
        raise UnreadableSlideError(
            "There is not enough memory to read the file. Convert it to a tiled pyramid."
        ) from error
    except Exception as error:  # Decoders raise errors of every type on damaged data.
        names = rf"{re.escape(f'{path.parent}/')}|(?<!\w){re.escape(path.stem)}(?!\w)"
        detail = re.sub(names, "…", str(error))
        raise UnreadableSlideError(
            f"The file is damaged or uses an unsupported encoding ({detail or repr(error)}). "
            "Copy or export it again from its source."
        ) from error
