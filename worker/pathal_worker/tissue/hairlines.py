"""Finding a coverslip's edge that is too faint to see in one place: it is ruled across the scan."""

import numpy as np
from scipy import ndimage

from pathal_worker.tissue.masks import Field, Mask, widen

MIN_DARKENING = 0.02
MIN_GREYNESS = 0.5  # Of the least absorbed colour to the most. A thread of tissue has a stain's.
MAX_BACKGROUND = 0.25  # Denser tissue has such ridges everywhere.
MAX_SLOPE = 0.07
MIN_SHARE = 0.55  # of the scan's length, along which it shows
# A coverslip has two edges in each direction. More lines are the seams of the scanner's stripes.
MAX_LINES = 2
_STRIP_CELLS = 16
_MIN_STRIPS = 6


def find_hairlines(density: Field) -> Mask:
    return widen(_upright(density) | _upright(density.swapaxes(1, 2)).T, 1)


def _upright(density: Field) -> Mask:
    """A Hough transform of the cells that are grey against both their sides."""
    rows, columns = density.shape[1:]
    found = np.zeros((rows, columns), dtype=bool)
    if (strips := rows // _STRIP_CELLS) < _MIN_STRIPS or columns < _STRIP_CELLS:
        return found
    sides = np.maximum(density[..., :-4], density[..., 4:])
    step = density[..., 2:-2] - sides
    ridge = step.min(axis=0) > np.maximum(MIN_DARKENING, MIN_GREYNESS * step.max(axis=0))
    darker = np.pad(ridge & (sides.max(axis=0) < MAX_BACKGROUND), ((0, 0), (3, 3)))
    near = (darker[:, :-2] | darker[:, 1:-1] | darker[:, 2:])[: strips * _STRIP_CELLS]
    reach = round(MAX_SLOPE * rows / 2)
    votes = np.pad(near.reshape(strips, -1, columns).mean(axis=1), ((0, 0), (reach, reach)))

    # A line goes by its column at half the height, and by how far it leans at the ends.
    heights = np.linspace(-1, 1, rows)
    leans = np.arange(-2 * reach, 2 * reach + 1) / 2
    shifted = np.lib.stride_tricks.sliding_window_view(votes, columns, axis=1)
    middles = heights[_STRIP_CELLS // 2 :: _STRIP_CELLS][:strips]
    shifts = np.round(np.outer(leans, middles)).astype(int) + reach
    shares = np.array([shifted[np.arange(strips), shift].mean(axis=0) for shift in shifts])
    lines, count = ndimage.label(shares.max(axis=0) > MIN_SHARE)
    for line in range(1, count + 1) if count <= MAX_LINES else ():
        weights = np.maximum(shares - MIN_SHARE, 0) * (lines == line)
        lean, column = ndimage.center_of_mass(weights)
        places = np.round(column + (lean / 2 - reach) * heights).astype(int)
        found[np.arange(rows), places.clip(0, columns - 1)] = True
    return found
