"""Finding coverslips' edges, cracks and bubbles' rims: thin grey lines that run smoothly."""

import numpy as np
from scipy import ndimage

from pathal_worker.tissue.appearance import Appearance
from pathal_worker.tissue.clues import Assessment
from pathal_worker.tissue.masks import (
    Field,
    Mask,
    label,
    pieces_over,
    pieces_touching,
    smooth,
    widen,
    without_holes,
)

MAX_LINE_UM = 290
MIN_LINE_UM = 1100
MAX_FOLLOWED_UM = 800
MIN_BUBBLE_MM2 = 0.04
MIN_DARKENING = 0.12
# Glass bends light away in every colour alike. A fold or a vessel darkens green the most.
MIN_GREYNESS = 0.7
MIN_STRAIGHTNESS = 0.55
MAX_SHADOW = 0.25
_WINDOW_CELLS = 9


def find_lines(look: Appearance) -> Mask:
    width = look.cells(MAX_LINE_UM)
    darkening = ndimage.white_tophat(look.density, (1, width, width))
    least = darkening.min(axis=0)
    # Within tissue a line must stand out from the tissue's own ups and downs.
    lines = (least > MIN_DARKENING + 3 * look.grain) & (
        least > MIN_GREYNESS * darkening.max(axis=0)
    )
    faint = (least > MIN_DARKENING / 2 + 2 * look.grain) & (least > darkening.max(axis=0) / 2)
    del darkening
    if not lines.any():
        return np.asarray(lines)
    straight = _straightness(least) > MIN_STRAIGHTNESS
    even = widen(lines & straight, 1)
    pieces = label(even)
    lengths = [max(side.stop - side.start for side in box) for box in ndimage.find_objects(pieces)]
    long = (np.array([0, *lengths]) >= look.cells(MIN_LINE_UM))[pieces]
    bubbles = pieces_over(look.area_cells(MIN_BUBBLE_MM2), without_holes(even) & ~even)
    found = long | pieces_touching(widen(bubbles, 1), even)
    # Over tissue a line stands out less, so it is followed some way on less evidence.
    # Right beside it, the line itself makes all that is there seem straight.
    near = widen(found, look.cells(MAX_FOLLOWED_UM)) & ~widen(found, _WINDOW_CELLS // 2 + 1)
    found |= pieces_touching(widen(found, _WINDOW_CELLS - 2), widen(faint & straight & near, 1))
    # With the knots and crossings along them.
    return np.asarray(found | widen(lines & widen(found, 3), 1))


def is_edge(mark: Assessment, lines: Mask) -> bool:
    """Whether a smooth grey or beige mark is an edge, a rim or a shadow, and no black pen."""
    box, cells = mark.region.box, mark.region.cells
    if mark.dye.min() < 0.5 * mark.dye.max():
        return False
    if mark.dye.max() < MAX_SHADOW:
        return True
    if mark.width_um <= MAX_LINE_UM + 100 and (lines[box] & cells).sum() > 0.6 * cells.sum():
        return True
    places = np.argwhere(cells) + np.array([side.start for side in box])
    spans = (np.ptp(places, axis=0) + 1) / lines.shape
    off_centre = np.abs(places.mean(axis=0) / lines.shape - 0.5)[::-1]
    # It runs along one side of the scan: for most of the way, or hard against the border.
    along_side = (spans > 0.6) & (off_centre > 0.25) | (spans > 0.15) & (off_centre > 0.4)
    across, along = np.linalg.eigvalsh(np.cov(places.T))
    return bool(along_side.any() and along > 6**2 * across)


def _straightness(values: Field) -> Field:
    """The coherence of the structure tensor: 1 where nearby slopes are parallel, 0 in noise."""
    down, right = np.gradient(np.pad(values, 1, mode="edge"))
    products = np.stack([down * down, right * right, down * right])
    dd, rr, dr = smooth(products, _WINDOW_CELLS)[:, 1:-1, 1:-1]
    return np.asarray(np.hypot(dd - rr, 2 * dr) / (dd + rr + 1e-9))
