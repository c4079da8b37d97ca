"""The Zeiss files that OpenSlide refuses, such as those in JPEG XR, through Zeiss's own library."""

import weakref
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pylibCZIrw.czi import CacheOptions, CziReader, ReaderOptions

from pathal.sources.imaging.colour import full_scale, to_8_bit, to_rgb
from pathal.sources.imaging.slide import Slide, UnreadableSlideError

CACHE_BYTES = 96 * 2**20
# Rounding hides the downsample of a block that is smaller.
TELLING_BLOCK_PX = 64
SAMPLE_PX = 1024
AXES = {"C": "channels", "Z": "focal planes", "T": "time points"}


class CziSlide(Slide):
    """All scenes, each in its place on the glass."""

    def __init__(self, path: Path) -> None:
        self._reader = reader = CziReader(
            str(path),
            cache_options=CacheOptions(max_memory_usage=CACHE_BYTES),
            reader_options=ReaderOptions(enable_mask_awareness=True),
        )
        weakref.finalize(self, reader.close)
        for axis, name in AXES.items():
            if (count := reader.total_bounding_box[axis][1]) > 1:
                raise UnreadableSlideError(
                    f"The file is a stack of images ({count} {name}). "
                    "Export one plane of it as an RGB OME-TIFF."
                )
        self._area = reader.total_bounding_rectangle_no_pyramid
        super().__init__(
            width=self._area.w,
            height=self._area.h,
            downsamples=_downsamples(reader),
            scale=_scale(reader),
            scanned=True,
        )
        self._white = 255
        if reader.get_channel_pixel_type(0) not in ("Bgr24", "Gray8"):
            zoom = min(1, SAMPLE_PX / max(self.width, self.height))
            self._white = full_scale(reader.read(self._area, zoom=zoom))

    @property
    def memory_bytes(self) -> int:
        return super().memory_bytes + CACHE_BYTES

    def read_level(self, level: int, box: tuple[int, int, int, int]) -> Image.Image:
        left, top, right, bottom = (round(side * self.downsamples[level]) for side in box)
        samples: NDArray[Any] = self._reader.read(
            (self._area.x + left, self._area.y + top, right - left, bottom - top),
            # The library rounds the size down, and a third or a ninth falls just short.
            zoom=min(1, (1 + 1e-6) / self.downsamples[level]),
            background_pixel=(1, 1, 1),
        )
        pixels = to_8_bit(samples, self._white)[..., ::-1]  # from BGR
        return to_rgb(Image.fromarray(np.squeeze(pixels, -1) if pixels.shape[-1] == 1 else pixels))


def _downsamples(reader: CziReader) -> tuple[float, ...]:
    found = {1}

    def note(_index: int, block: Any) -> bool:
        stored = max(block.physicalSize.w, block.physicalSize.h)
        if stored >= TELLING_BLOCK_PX:
            found.add(max(1, round(max(block.logicalRect.w, block.logicalRect.h) / stored)))
        return True

    reader.enumerate_subblocks(note)
    return tuple(sorted(found))


def _scale(reader: CziReader) -> tuple[float, float]:
    metadata = ElementTree.fromstring(reader.raw_metadata)
    across_m, down_m = (
        float(metadata.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value") or 0)
        for axis in "XY"
    )
    return across_m * 1e6, down_m * 1e6
