"""Laying square patches over a tissue mask, clear of ink and edges.

A core's patches follow its mid-line, a small piece gets one on its centre, and other tissue gets
a grid. What these miss is then covered patch by patch, and last by patches of half the side, which
fit between strokes. Everything here is in the mask's cells, and a point is (row, column).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pathal_worker.tissue.cores import along_core, spread
from pathal_worker.tissue.masks import Mask, label, widen
from pathal_worker.tissue.squares import Points, footprint, patch_means, stamp, window_sums

WANTED_COVERAGE = 0.97
# A cell of the grid with less is better covered together with its neighbour.
MIN_GRID_SHARE = 0.25
MAX_SMALL_PIECE_PATCHES = 2.1  # across


class _Worth(NamedTuple):
    """Shares of a patch that must be new tissue."""

    ample: float  # always worth its cost
    scant: float  # only until the wanted share of the tissue is covered


_WHOLE, _HALF = _Worth(0.1, 0.03), _Worth(0.5, 0.1)


def lay_patches(tissue: Mask, barred: Mask, cell_um: float, side: float, step: float) -> Points:
    """The top left corners, [n, 2]. No patch touches a barred cell."""
    pieces = label(tissue)
    corners = [np.empty((0, 2))]
    wanted = tissue.copy()
    boxes = list(enumerate(ndimage.find_objects(pieces), start=1))
    areas = np.bincount(pieces[tissue])
    # Largest first, so that a fragment which lies under a neighbour's patches gets none itself.
    for number, box in sorted(boxes, key=lambda item: -areas[item[0]]):
        piece = pieces[box] == number
        if (piece & wanted[box]).sum() < areas[number] / 2:
            continue
        small = max(piece.shape) <= MAX_SMALL_PIECE_PATCHES * side
        laid = _on_centre(piece, side) if small else _over_large(piece, cell_um, side, step)
        laid += (box[0].start, box[1].start)
        laid = laid[patch_means(barred, laid, side) == 0]
        stamp(wanted, laid, side, value=False)
        corners.append(laid)
    return np.concatenate([*corners, _over_the_rest(wanted, tissue, barred, side, _WHOLE)])


def lay_halves(tissue: Mask, barred: Mask, laid: Points, side: float) -> Points:
    """The corners of patches of half the side, for pockets: pathologists ring what matters most."""
    if not len(laid) or not barred.any():
        return np.empty((0, 2))
    wanted = tissue & widen(barred, math.ceil(side)) & ~footprint(tissue.shape, laid, side)
    return _over_the_rest(wanted, tissue, barred, side / 2, _HALF)


def _on_centre(piece: Mask, side: float) -> Points:
    corner: Points = np.argwhere(piece).mean(axis=0, keepdims=True) + 0.5 - side / 2
    return corner[patch_means(piece, corner, side) > 0]


def _over_large(piece: Mask, cell_um: float, side: float, step: float) -> Points:
    corners = along_core(piece, cell_um, side, step)
    if len(corners):
        return corners
    rows, columns = (
        (extent - side) / 2 + spread(max(1, math.ceil((extent - side) / step) + 1), step)
        for extent in piece.shape
    )
    grid = np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)
    return np.asarray(grid[patch_means(piece, grid, side) >= MIN_GRID_SHARE])


def _over_the_rest(wanted: Mask, tissue: Mask, barred: Mask, side: float, worth: _Worth) -> Points:
    """Greedy cover: each patch goes where it adds the most, which may overlap earlier ones."""
    size = math.ceil(side)
    wanted, tissue, barred = (np.pad(mask, size) for mask in (wanted, tissue, barred))
    clear = window_sums(barred, size) == 0
    wanted &= window_sums(np.pad(clear, size - 1), size) > 0  # what some clear patch can reach
    missing, allowance = wanted.sum(), (1 - WANTED_COVERAGE) * tissue.sum()
    # Under 1, so that it only settles ties, in favour of the patch with the least glass.
    bonus = np.where(clear, window_sums(tissue, size) / (size**2 + 1), -np.inf)
    gains = window_sums(wanted, size) + bonus
    best_in_row = gains.max(axis=1)
    corners: list[tuple[int, int]] = []
    while True:
        row = int(best_in_row.argmax())
        share = worth.scant if missing > allowance else worth.ample
        if best_in_row[row] < max(1, share * size**2):
            return np.array(corners, dtype=np.float64).reshape(-1, 2) - size
        column = int(gains[row].argmax())
        corners.append((row, column))
        missing -= int(best_in_row[row])
        wanted[row : row + size, column : column + size] = False
        top, left = max(0, row - size), max(0, column - size)
        changed = np.s_[top : row + size, left : column + size]
        around = wanted[top : row + 2 * size - 1, left : column + 2 * size - 1]
        gains[changed] = window_sums(around, size) + bonus[changed]
        best_in_row[changed[0]] = gains[changed[0]].max(axis=1)
