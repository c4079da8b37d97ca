"""Scanners' formats, through OpenSlide."""

from functools import cache
from pathlib import Path

import openslide
from PIL import Image

from pathal.imaging.colour import srgb_transform, to_rgb
from pathal.imaging.slide import Slide, nominal_downsample

SHARED_CACHE_BYTES = 128 * 2**20


@cache
def _shared_cache() -> openslide.OpenSlideCache:
    # Left alone, every handle would have 32 MiB of its own.
    return openslide.OpenSlideCache(SHARED_CACHE_BYTES)


class ScannerSlide(Slide):
    def __init__(self, path: Path) -> None:
        self._handle = handle = openslide.OpenSlide(path)
        handle.set_cache(_shared_cache())
        properties = handle.properties
        vendor = properties[openslide.PROPERTY_NAME_VENDOR]
        self._background = "#" + properties.get(openslide.PROPERTY_NAME_BACKGROUND_COLOR, "ffffff")
        self._stored_downsamples = handle.level_downsamples
        mpp = properties.get(openslide.PROPERTY_NAME_MPP_X)
        profile = handle.color_profile
        width = int(properties.get(openslide.PROPERTY_NAME_BOUNDS_WIDTH, handle.dimensions[0]))
        height = int(properties.get(openslide.PROPERTY_NAME_BOUNDS_HEIGHT, handle.dimensions[1]))
        uncropped = (width, height) == handle.dimensions
        super().__init__(
            width=width,
            height=height,
            downsamples=tuple(
                nominal_downsample(handle.dimensions, size) for size in handle.level_dimensions
            ),
            mpp=float(mpp) if mpp else None,
            scanned=vendor != "generic-tiff" or handle.level_count > 1,
            tiles_on_grid=uncropped and vendor in ("aperio", "generic-tiff"),
            bounds_offset=(
                int(properties.get(openslide.PROPERTY_NAME_BOUNDS_X, 0)),
                int(properties.get(openslide.PROPERTY_NAME_BOUNDS_Y, 0)),
            ),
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
        return to_rgb(region, self._background)
