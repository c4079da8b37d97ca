"""Reading patches' pixels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pathal.core.slide_facts import Patch
from pathal.sources.imaging.opening import explaining_failures
from pathal.sources.imaging.patchwork import open_for_patches
from pathal.sources.imaging.slide import Pixels, Slide

BAND_PATCHES = 6


def read_patches(
    path: Path, patches: Sequence[Patch], size_px: int, whole_side: int | None = None
) -> Pixels:
    """[n, size_px, size_px, 3], in sRGB. Give `whole_side` unless the slide's first patch leads."""
    with explaining_failures(path):
        return cut_patches(open_for_patches(path), patches, size_px, whole_side)


def whole_image_patch(slide: Slide) -> Patch:
    """The one patch of a plain image. Reading it stretches the image to a square."""
    return 0, 0, max(slide.width, slide.height)


def reading_order(patches: Sequence[Patch]) -> NDArray[np.intp]:
    """Along bands, so that any run of patches is compact and shares the file's tiles."""
    x, y, side = np.reshape(patches, (-1, 3)).T
    return np.lexsort((x, y // (BAND_PATCHES * side.max(initial=1))))


def cut_patches(
    slide: Slide, patches: Sequence[Patch], size_px: int, whole_side: int | None = None
) -> Pixels:
    """A smaller patch keeps the scale of a whole one, and is mirrored to fill it."""
    pixels = np.empty((len(patches), size_px, size_px, 3), dtype=np.uint8)
    for index in reading_order(patches):
        x, y, side = patches[index]
        whole = (x, y, side) == whole_image_patch(slide)
        box = (0, 0, slide.width, slide.height) if whole else (x, y, x + side, y + side)
        own_px = max(1, round(size_px * side / (whole_side or patches[0][2])))
        own = np.asarray(slide.read(box, (own_px, own_px)))
        rest = [(0, size_px - own_px)] * 2 + [(0, 0)]
        pixels[index] = own if own_px == size_px else np.pad(own, rest, "symmetric")
    return pixels
