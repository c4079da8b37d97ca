"""Reading patches' pixels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pathal.core.slide_facts import Patch
from pathal.sources.imaging.opening import explaining_failures
from pathal.sources.imaging.patchwork import open_for_patches
from pathal.sources.imaging.slide import Pixels, Slide


def read_patches(path: Path, patches: Sequence[Patch], size_px: int) -> Pixels:
    """[n, size_px, size_px, 3], in sRGB."""
    with explaining_failures(path):
        return cut_patches(open_for_patches(path), patches, size_px)


def whole_image_patch(slide: Slide) -> Patch:
    """The one patch of a plain image. Reading it stretches the image to a square."""
    return 0, 0, max(slide.width, slide.height)


def cut_patches(slide: Slide, patches: Sequence[Patch], size_px: int) -> Pixels:
    pixels = np.empty((len(patches), size_px, size_px, 3), dtype=np.uint8)
    # In reading order, so that neighbours find the tiles that they share still cached.
    for index in sorted(range(len(patches)), key=lambda index: patches[index][1]):
        x, y, side = patches[index]
        whole = (x, y, side) == whole_image_patch(slide)
        box = (0, 0, slide.width, slide.height) if whole else (x, y, x + side, y + side)
        pixels[index] = np.asarray(slide.read(box, (size_px, size_px)))
    return pixels
