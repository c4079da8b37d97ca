"""What a TIFF's tags say of its scale, its levels and its colours."""

import unicodedata
from collections.abc import Sequence
from xml.etree import ElementTree

from imagecodecs import jpeg2k_decode
from tifffile import COMPRESSION, FILETYPE, PHOTOMETRIC, PLANARCONFIG, RESUNIT, TiffFile, TiffPage
from tifffile.tifffile import svs_description_metadata

from pathal.sources.imaging.colour_space import holds_ycbcr, jpeg_holds_ycbcr
from pathal.sources.imaging.levels import StoredLevel, is_reduction
from pathal.sources.imaging.slide import Scale

MICRONS_PER_TIFF_UNIT = {RESUNIT.INCH: 25_400, RESUNIT.CENTIMETER: 10_000}
_MICRON_NAMES = ("μm", "um", r"\u00B5m", "micron", "microns", "micrometer", "micrometre")
MICRONS_PER_NAMED_UNIT = dict.fromkeys(_MICRON_NAMES, 1.0) | {
    "pm": 1e-6,
    "Å": 1e-4,
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "dm": 1e5,
    "m": 1e6,
    "in": 25_400,
    "inch": 25_400,
}
JPEG_2000 = (
    COMPRESSION.JPEG2000,
    COMPRESSION.JPEG_2000_LOSSY,
    COMPRESSION.APERIO_JP2000_RGB,
    COMPRESSION.APERIO_JP2000_YCBC,
)


def read_scale(tiff: TiffFile, series_index: int, page: TiffPage) -> Scale:
    if tiff.ome_metadata:
        images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
        pixels = images[series_index].attrib if series_index < len(images) else {}
        across, down = (
            float(pixels.get(name, 0)) * _microns_per(pixels.get(f"{name}Unit", "µm"))
            for name in ("PhysicalSizeX", "PhysicalSizeY")
        )
        if across:
            return across, down
    is_svs = page.is_svs and page.is_tiled
    if is_svs and (mpp := svs_description_metadata(page.description).get("MPP")):
        return float(mpp), float(mpp)
    microns = _microns_per((tiff.imagej_metadata or {}).get("unit", ""))
    microns = microns or MICRONS_PER_TIFF_UNIT.get(RESUNIT(page.resolutionunit), 0)
    across, down = (microns / per_unit if per_unit else 0 for per_unit in page.resolution)
    return across, down


def _microns_per(unit: str) -> float:
    # The micro sign and the Greek mu look alike, and writers use both.
    return MICRONS_PER_NAMED_UNIT.get(unicodedata.normalize("NFKC", str(unit)), 0)


def tiled_pages(tiff: TiffFile) -> list[TiffPage]:
    """From the largest on."""
    pages = [page for page in tiff.pages if isinstance(page, TiffPage) and page.is_tiled]
    return sorted(pages, key=lambda page: (page.imagewidth, page.imagelength), reverse=True)


def further_levels(base: TiffPage, pages: Sequence[TiffPage]) -> list[TiffPage]:
    """Those of the pages that are the base page at a lower resolution, flagged so or not."""

    def is_level(page: TiffPage) -> bool:
        # These show the patient's name, and could have a level's size by chance.
        if any(word in page.description[:200].lower() for word in ("label", "macro")):
            return False
        alike = (page.samplesperpixel, page.dtype) == (base.samplesperpixel, base.dtype)
        flagged = page.subfiletype == FILETYPE.REDUCEDIMAGE and page.imagewidth < base.imagewidth
        return page.is_tiled and alike and (flagged or is_reduction(geometry(base), geometry(page)))

    return [page for page in pages if is_level(page)]


def geometry(page: TiffPage) -> StoredLevel:
    across = page.resolution[0]
    size = page.imagewidth, page.imagelength
    return StoredLevel(size, (page.tilewidth, page.tilelength), 1 / across if across else None)


def stored_level(page: TiffPage) -> StoredLevel:
    """As OpenSlide will take it, which heeds the tag only for JPEG."""
    tagged = page.photometric == PHOTOMETRIC.YCBCR
    holds = page_holds_ycbcr(page) if page.compression == COMPRESSION.JPEG else None
    level = geometry(page)
    return StoredLevel(
        level.size, level.tile, level.spacing, tagged, tagged if holds is None else holds
    )


def page_holds_ycbcr(page: TiffPage) -> bool | None:
    """None where the tag cannot be mistaken, or nothing was scanned."""
    tagged = page.photometric == PHOTOMETRIC.YCBCR
    is_colour = (page.samplesperpixel, page.bitspersample) == (3, 8)
    scanned = next((index for index, count in enumerate(page.databytecounts) if count), None)
    if not is_colour or page.planarconfig != PLANARCONFIG.CONTIG or scanned is None:
        return None
    if page.compression not in (COMPRESSION.JPEG, *JPEG_2000):
        return None
    file = page.parent.filehandle
    file.seek(page.dataoffsets[scanned])
    tile = file.read(page.databytecounts[scanned])
    if page.compression == COMPRESSION.JPEG:
        return jpeg_holds_ycbcr(tile, page.jpegtables, tagged_ycbcr=tagged)
    return holds_ycbcr(tile, jpeg2k_decode, claimed=tagged)
