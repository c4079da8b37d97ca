"""What lies under square patches. Corners are (row, column) in cells, and may be fractions.

`side` is one number, or a column with a row for each corner.
"""

import numpy as np
from numpy.typing import NDArray

from pathal_worker.tissue.masks import Field, Mask

Points = NDArray[np.float64]


def patch_means(values: Mask | Field, corners: Points, side: float | Points) -> Points:
    """The mean under each patch, with zero for what lies past the edge."""
    sums = [values[window].sum(dtype=np.float64) for window in _windows(corners, side)]
    return np.asarray(np.array(sums) / np.maximum(1, np.round(side)).ravel() ** 2)


def window_sums(mask: Mask, size: int) -> Field:
    """The count under a square, for each top left corner at which it fits."""
    sums = np.zeros((len(mask) + 1, mask.shape[1] + 1), dtype=np.int32)
    sums[1:, 1:] = mask.cumsum(axis=1, dtype=np.int32).cumsum(axis=0, dtype=np.int32)
    bands = sums[size:] - sums[:-size]
    return np.asarray(bands[:, size:] - bands[:, :-size], dtype=np.float32)


def footprint(shape: tuple[int, ...], corners: Points, side: float | Points) -> Mask:
    covered = np.zeros(shape, dtype=bool)
    stamp(covered, corners, side, value=True)
    return covered


def stamp(mask: Mask, corners: Points, side: float | Points, *, value: bool) -> None:
    for window in _windows(corners, side):
        mask[window] = value


def _windows(corners: Points, side: float | Points) -> list[tuple[slice, slice]]:
    starts = np.floor(corners + 0.5).astype(int)
    stops = np.maximum(np.floor(corners + side + 0.5).astype(int), starts + 1)
    bounds = np.maximum(np.hstack([starts, stops]), 0).tolist()
    return [(slice(top, bottom), slice(left, right)) for top, left, bottom, right in bounds]
