"""Telling tissue from glass, padding and pen ink on a small overview of the slide."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pathal.imaging.slide import Pixels

Mask = NDArray[np.bool_]

TISSUE_THRESHOLD = 0.9  # of the glass's intensity, as in the paper
MIN_STAIN_CHROMA = 12  # shadows, bubbles and the coverslip's edge are darker than glass, but grey
CLOSING_UM = 80
MAX_LUMEN_MM2 = 0.05
# A tenth of a millimetre square: dust goes, and a fragment with a few glands stays.
MIN_PIECE_MM2 = 0.01
# Pen strokes are wider than this. Nuclei, pigment and the dye on a surgical margin are not.
MIN_STROKE_UM = 110


@dataclass(frozen=True)
class TissueMap:
    """Arrays of [rows, columns] over the overview."""

    mpp: float
    tissue: Mask
    ink: Mask
    blue_ratio: NDArray[np.float32]  # zero outside the tissue

    def area_mm2(self, mask: Mask) -> float:
        return float(mask.sum()) * (self.mpp / 1000) ** 2


def map_tissue(overview: Pixels, mpp: float, *, find_ink: bool = True) -> TissueMap:
    balanced = np.minimum(overview * (255 / glass_colour(overview)), 255)
    red, green, blue = planes = channels(balanced)
    darkest, brightest = planes.min(axis=0), planes.max(axis=0)
    chroma = brightest - darkest
    black = (brightest < 70) & (chroma < 25)
    padding = _touching_border(brightest < 10)

    stained = (darkest < TISSUE_THRESHOLD * 255) & ~padding
    if chroma.max() > MIN_STAIN_CHROMA:
        stained &= (chroma > MIN_STAIN_CHROMA) & ~black

    ink = np.zeros_like(stained)
    if find_ink:
        # Both haematoxylin and eosin absorb green most; blue and green pens absorb red most.
        pen = ((blue > red + 60) & (green > red - 10)) | (green > red + 20) | (black & ~padding)
        ink = _strokes(pen, mpp)

    closing = _window(CLOSING_UM, mpp)
    closed = ~widen(~widen(stained & ~ink, closing), closing)
    filled = ~_pieces_over(MAX_LUMEN_MM2, ~closed, mpp)
    tissue = _pieces_over(MIN_PIECE_MM2, filled & ~ink, mpp)
    return TissueMap(mpp, tissue, ink, blue_ratio(red, green, blue) * tissue)


def blue_ratio(
    red: NDArray[np.float32], green: NDArray[np.float32], blue: NDArray[np.float32]
) -> NDArray[np.float32]:
    """High where nuclei are dense (Li et al., 2022)."""
    ratio = 100 * blue / (1 + red + green) * 256 / (1 + red + green + blue)
    return np.asarray(ratio, dtype=np.float32)


def glass_colour(overview: Pixels) -> NDArray[np.float32]:
    """Glass is often grey or tinted, and the pure white beside it is the scanner's padding."""
    sample = overview[::2, ::2].reshape(-1, 3)
    planes = channels(sample)
    darkest, brightest = planes.min(axis=0), planes.max(axis=0)
    scanned = (darkest < 254) & (brightest >= 10)
    pale = scanned & (darkest > 128) & (brightest - darkest < 35)
    if pale.any():
        commonest = int(np.bincount(darkest[pale]).argmax())
        glass = pale & (np.abs(darkest.astype(int) - commonest) <= 2)
        # Glass is even, so it makes a peak; pale tissue spreads over many intensities.
        if glass.sum() > 0.15 * scanned.sum():
            return np.asarray(np.median(sample[glass], axis=0), dtype=np.float32)
    return np.full(3, 255, dtype=np.float32)


def channels(pixels: NDArray[Any]) -> NDArray[Any]:
    """Colour first: NumPy is many times slower across a short last axis."""
    return np.ascontiguousarray(np.moveaxis(pixels, -1, 0))


def widen(mask: Mask, window: int) -> Mask:
    """Dilation by a square with an odd side, several times faster than SciPy's."""
    wide = mask.copy()
    for view in (wide, wide.T):
        for _ in range(window // 2):
            view[1:] |= view[:-1]
            view[:-1] |= view[1:]
    return wide


def _strokes(pen: Mask, mpp: float) -> Mask:
    width = _window(MIN_STROKE_UM, mpp)
    centres = ~widen(~pen, width)
    # A little wider than the stroke, to take in its pale rim.
    return widen(centres, width + 2 * _window(30, mpp))


def _pieces_over(area_mm2: float, mask: Mask, mpp: float) -> Mask:
    pieces, _ = ndimage.label(mask, structure=np.ones((3, 3)))
    large = np.bincount(pieces.ravel()) * (mpp / 1000) ** 2 >= area_mm2
    return np.asarray(large[pieces] & mask)


def _touching_border(mask: Mask) -> Mask:
    if not mask.any():
        return mask
    regions, _ = ndimage.label(mask)
    border = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    return mask & np.isin(regions, np.unique(border))


def _window(size_um: float, mpp: float) -> int:
    """The odd number of pixels nearest to this size."""
    return 2 * int(size_um / mpp / 2) + 1
