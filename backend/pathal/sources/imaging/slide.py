"""The one interface behind which every kind of file is read.

Level-0 coordinates are full-resolution pixels counted from the corner of the scanned area, as in
the viewer and in QuPath. `bounds_offset` says where that corner lies in the file.
"""

import math
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from pathal.core.errors import PathalError

Box = tuple[float, float, float, float]  # left, top, right, bottom
Size = tuple[int, int]
Scale = tuple[float, float]  # microns per pixel across and down; 0 where the file gives none
Pixels = NDArray[np.uint8]  # RGB on the last axis

# Scanners write 4.003 for a level that is 4 times smaller; without slack it would be passed over.
LEVEL_TOLERANCE = 1.02
# The most that is decoded in one piece, which bounds memory whatever the size of the slide.
MAX_READ_PIXELS = 4096**2
MAX_COARSEST_LEVEL_PIXELS = 2 * 10**9
# A resolution tag that was left at 72 or 300 dpi gives 352.8 or 84.7.
PLAUSIBLE_MPP = (0.02, 40.0)
# Scanners calibrate the two axes apart, and they differ by some thousandths.
SQUARE_WITHIN = 0.02


class UnreadableSlideError(PathalError):
    """The message leaves out the file's name, which may identify a patient."""


@dataclass(kw_only=True, eq=False)
class Slide(ABC):
    """An open image. Threads may share it, and it closes when the last reference goes."""

    width: int
    height: int
    downsamples: tuple[float, ...] = (1.0,)
    scale: Scale = (0, 0)
    scanned: bool = False  # a scanner's format or a pyramid, and so never a single patch
    bounds_offset: tuple[int, int] = (0, 0)
    # Of the levels of a TIFF whose tiles start at the origin and do not overlap, with any padding.
    page_sizes: tuple[Size, ...] = ()
    repaired: bool = False  # its tags misstate its colours or levels, and are overruled
    to_srgb: ImageCms.ImageCmsTransform | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self._overview: Image.Image | None = None
        self._overview_lock = threading.Lock()
        if self._coarsest_level_pixels > MAX_COARSEST_LEVEL_PIXELS:
            raise too_large_error(MAX_COARSEST_LEVEL_PIXELS)

    @abstractmethod
    def read_level(self, level: int, box: tuple[int, int, int, int]) -> Image.Image:
        """RGB pixels as stored, for a box in the level's own pixels; glass outside the image."""

    @property
    def mpp(self) -> float | None:
        """Microns per pixel across, if the file's are plausible."""
        return self.scale[0] if _is_plausible(self.scale[0]) else None

    @property
    def pixel_aspect(self) -> float:
        """A pixel's height over its width."""
        across, down = self.scale
        return down / across if _is_plausible(across) and _is_plausible(down) else 1.0

    @property
    def has_square_pixels(self) -> bool:
        return math.isclose(self.pixel_aspect, 1, rel_tol=SQUARE_WITHIN)

    @property
    def memory_bytes(self) -> int:
        """Roughly what keeping this slide open costs."""
        return 4 * MAX_READ_PIXELS if self._lacks_small_level else 0

    def read(self, box_level0: Box, size: Size) -> Image.Image:
        """The box, scaled to `size`, in sRGB."""
        image = self._read_scaled(box_level0, size)
        return image if self.to_srgb is None else self.to_srgb.apply(image)

    def thumbnail(self, max_side_px: int) -> Image.Image:
        """The whole image, never enlarged."""
        scale = min(1.0, max_side_px / max(self.width, self.height))
        size = max(1, round(self.width * scale)), max(1, round(self.height * scale))
        return self.read((0, 0, self.width, self.height), size)

    def level_for(self, downsample: float) -> int:
        """The coarsest level that has the detail which this downsample needs."""
        limit = max(1.0, downsample * LEVEL_TOLERANCE)
        return max(level for level, own in enumerate(self.downsamples) if own <= limit)

    @property
    def _coarsest_level_pixels(self) -> float:
        return self.width * self.height / self.downsamples[-1] ** 2

    @property
    def _lacks_small_level(self) -> bool:
        return self._coarsest_level_pixels > 4 * MAX_READ_PIXELS

    def _read_overview(self) -> Image.Image:
        """Stands in for a missing top of the pyramid, so that the file is read through once."""
        with self._overview_lock:
            if self._overview is None:
                step = self._overview_downsample
                columns, rows = math.ceil(self.width / step), math.ceil(self.height / step)
                box = (0, 0, columns * step, rows * step)
                self._overview = self._read_stored(len(self.downsamples) - 1, box, (columns, rows))
            return self._overview

    @property
    def _overview_downsample(self) -> int:
        return int(2 ** math.ceil(math.log2(self.width * self.height / MAX_READ_PIXELS) / 2))

    def _read_scaled(self, box_level0: Box, size: Size) -> Image.Image:
        left, top, right, bottom = box_level0
        downsample = min((right - left) / size[0], (bottom - top) / size[1])
        if self._lacks_small_level and downsample >= self._overview_downsample:
            box = _divide(box_level0, self._overview_downsample)
            return _resize(crop_onto_glass(self._read_overview(), _enclose(box)), box, size)
        return self._read_stored(self.level_for(downsample), box_level0, size)

    def _read_stored(self, level: int, box_level0: Box, size: Size) -> Image.Image:
        box = _divide(box_level0, self.downsamples[level])
        if (box[2] - box[0]) * (box[3] - box[1]) <= MAX_READ_PIXELS or size == (1, 1):
            return _resize(self.read_level(level, _enclose(box)), box, size)
        image = Image.new("RGB", size)
        for corner, half_level0, half_size in _halves(box_level0, size):
            image.paste(self._read_stored(level, half_level0, half_size), corner)
        return image


def too_large_error(limit_pixels: int) -> UnreadableSlideError:
    return UnreadableSlideError(
        f"The image has over {limit_pixels // 10**6:,} megapixels and no pyramid. Convert it to "
        "a tiled TIFF with a pyramid, for example with libvips."
    )


def crop_onto_glass(image: Image.Image, box: tuple[int, int, int, int]) -> Image.Image:
    """Like `Image.crop`, but what lies outside the image is white instead of black."""
    left, top, right, bottom = box
    region = Image.new("RGB", (right - left, bottom - top), "white")
    region.paste(image, (-left, -top))
    return region


def _is_plausible(mpp: float) -> bool:
    return PLAUSIBLE_MPP[0] <= mpp <= PLAUSIBLE_MPP[1]


def _divide(box: Box, divisor: float) -> Box:
    return box[0] / divisor, box[1] / divisor, box[2] / divisor, box[3] / divisor


def _enclose(box: Box) -> tuple[int, int, int, int]:
    return math.floor(box[0]), math.floor(box[1]), math.ceil(box[2]), math.ceil(box[3])


def _resize(enclosing: Image.Image, box: Box, size: Size) -> Image.Image:
    """Scale `box` to `size`, given the pixels of `_enclose(box)`."""
    left, top = math.floor(box[0]), math.floor(box[1])
    inner = box[0] - left, box[1] - top, box[2] - left, box[3] - top
    return enclosing.resize(size, Image.Resampling.BICUBIC, inner, reducing_gap=1.0)


def _halves(box: Box, size: Size) -> list[tuple[tuple[int, int], Box, Size]]:
    """Cut a read across its longer side: each half's corner in the result, its box and size."""
    left, top, right, bottom = box
    columns, rows = size
    if columns >= rows:
        half = columns // 2
        cut = left + (right - left) * half / columns
        return [
            ((0, 0), (left, top, cut, bottom), (half, rows)),
            ((half, 0), (cut, top, right, bottom), (columns - half, rows)),
        ]
    half = rows // 2
    cut = top + (bottom - top) * half / rows
    return [
        ((0, 0), (left, top, right, cut), (columns, half)),
        ((0, half), (left, cut, right, bottom), (columns, rows - half)),
    ]
