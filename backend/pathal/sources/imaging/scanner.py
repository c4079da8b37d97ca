"""Scanners' formats, through OpenSlide."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import openslide
from PIL import Image

from pathal.sources.imaging.colour import srgb_transform, to_rgb
from pathal.sources.imaging.dicom import dicom_levels
from pathal.sources.imaging.levels import StoredLevel, find_downsamples, nominal_downsample
from pathal.sources.imaging.slide import Slide, UnreadableSlideError

SHARED_CACHE_BYTES = 128 * 2**20
PLAIN_TIFF_VENDORS = ("aperio", "generic-tiff")


@cache
def _shared_cache() -> openslide.OpenSlideCache:
    # Left alone, every handle would have 32 MiB of its own.
    return openslide.OpenSlideCache(SHARED_CACHE_BYTES)


class ScannerSlide(Slide):
    """`stored` has the file's levels from the largest on, where its header can be read."""

    def __init__(self, path: Path, stored: Sequence[StoredLevel] = ()) -> None:
        self._handle = handle = openslide.OpenSlide(path)
        handle.set_cache(_shared_cache())
        properties = handle.properties
        vendor = properties[openslide.PROPERTY_NAME_VENDOR]
        self.is_ndpi = vendor == "hamamatsu" and "tiff.Make" in properties  # VMS is no TIFF.
        self._background = "#" + properties.get(openslide.PROPERTY_NAME_BACKGROUND_COLOR, "ffffff")
        self._stored_downsamples = handle.level_downsamples

        sizes = handle.level_dimensions
        downsamples = nominal = tuple(nominal_downsample(sizes[0], size) for size in sizes)
        levels = [level for level in stored if level.size in sizes]
        if tuple(level.size for level in levels) == sizes:
            downsamples = find_downsamples(levels)
        else:  # OpenSlide gives some formats' levels other sizes than they are stored with.
            levels = [*stored[:1]] * len(sizes)
        if any(level.mistagged and level.tagged_ycbcr for level in levels):
            raise UnreadableSlideError(
                "The tiles hold RGB but are tagged as YCbCr, so the colours would be wrong. "
                "Export the slide again, as SVS or OME-TIFF."
            )
        self._ycbcr_levels = {index for index, level in enumerate(levels) if level.mistagged}

        # QuPath's OpenSlide reports no bounds for a sparse TIFF, and shapes must agree with it.
        bounds = {} if vendor == "generic-tiff" else properties
        profile = handle.color_profile
        super().__init__(
            width=int(bounds.get(openslide.PROPERTY_NAME_BOUNDS_WIDTH, sizes[0][0])),
            height=int(bounds.get(openslide.PROPERTY_NAME_BOUNDS_HEIGHT, sizes[0][1])),
            downsamples=downsamples,
            scale=(
                float(properties.get(openslide.PROPERTY_NAME_MPP_X, 0)),
                float(properties.get(openslide.PROPERTY_NAME_MPP_Y, 0)),
            ),
            scanned=vendor != "generic-tiff" or handle.level_count > 1,
            page_sizes=sizes if vendor in PLAIN_TIFF_VENDORS else (),
            bounds_offset=(
                int(bounds.get(openslide.PROPERTY_NAME_BOUNDS_X, 0)),
                int(bounds.get(openslide.PROPERTY_NAME_BOUNDS_Y, 0)),
            ),
            repaired=bool(self._ycbcr_levels) or downsamples != nominal,
            to_srgb=srgb_transform(profile.tobytes() if profile else None),
        )

    def read_level(self, level: int, box: tuple[int, int, int, int]) -> Image.Image:
        left, top, right, bottom = box
        # OpenSlide divides the corner by its own idea of the downsample, so multiply by the same.
        downsample = self._stored_downsamples[level]
        corner = (
            self.bounds_offset[0] + round(left * downsample),
            self.bounds_offset[1] + round(top * downsample),
        )
        region = self._handle.read_region(corner, level, (right - left, bottom - top))
        if level in self._ycbcr_levels:
            *samples, alpha = region.split()
            region = Image.merge("YCbCr", samples).convert("RGB")
            region.putalpha(alpha)
        return to_rgb(region, self._background)


class DicomSlide(ScannerSlide):
    def __init__(self, path: Path) -> None:
        levels = dicom_levels(path)
        finest = {level.size: level for level in reversed(levels.values())}
        kept = {
            file: level
            for file, level in levels.items()
            if level.spacing == finest[level.size].spacing
        }
        if len(kept) < len(levels):
            # Padding can give the coarsest levels one size. OpenSlide refuses such a series, and
            # reads whatever lies in the folder, so it is shown a folder without the repeats.
            self._links = TemporaryDirectory(prefix="pathal-")
            for number, file in enumerate(kept):
                path = Path(self._links.name, f"{number}.dcm")
                path.symlink_to(file.resolve())
        super().__init__(path, list({level.size: level for level in kept.values()}.values()))
        sizes, stored = self._handle.level_dimensions, [level.size for level in kept.values()]
        # By index: the levels that are one file each, whose frames start at the slide's corner.
        self.level_files = {
            sizes.index(level.size): (file, level)
            for file, level in kept.items()
            if level.size in sizes and stored.count(level.size) == 1
            if self.bounds_offset == (0, 0)
        }
