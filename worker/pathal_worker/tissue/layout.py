"""Laying square patches over a tissue mask: along each core's mid-line, else in a grid.

Everything here is in the mask's pixels, and a point is (row, column).
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.graph import MCP_Geometric
from skimage.morphology import skeletonize

from pathal_worker.tissue.finding import Mask

Points = NDArray[np.float64]

# Needles cut cores about a millimetre wide; some are flattened on the slide.
MAX_CORE_WIDTH_UM = 2500
MIN_CORE_ELONGATION = 3
MIN_TISSUE_SHARE = 0.1
# A grid patch beside a core must add this much tissue, or every ragged edge would get one.
MIN_LEFTOVER_SHARE = 0.25
MAX_REPEATED_SHARE = 0.45


def lay_patches(
    tissue: Mask, mpp: float, side: float, step: float, *, follow_cores: bool = True
) -> Points:
    """The top left corners of the candidate patches, [n, 2]."""
    pieces, _ = ndimage.label(tissue, structure=np.ones((3, 3)))
    corners = [np.empty((0, 2))]
    uncovered = tissue.copy()
    boxes = list(enumerate(ndimage.find_objects(pieces), start=1))
    areas = np.bincount(pieces.ravel())
    # Largest first, so that a fragment which lies under a neighbour's patches gets none itself.
    for number, box in sorted(boxes, key=lambda item: -areas[item[0]]):
        piece = pieces[box] == number
        if (piece & uncovered[box]).sum() < areas[number] / 2:
            continue
        origin = np.array([box[0].start, box[1].start])
        along = _along_core(piece, mpp, side, step) if follow_cores else np.empty((0, 2))
        left_over = piece & uncovered[box] & ~footprint(piece.shape, along, side)
        grid = _grid(piece.shape, side, step)
        shares = patch_means(left_over, grid, side)
        if len(along):
            laid = _without_repeats(np.vstack([along, grid[shares >= MIN_LEFTOVER_SHARE]]), step)
        else:  # A fragment too small to fill any patch still gets its best one.
            laid = grid[shares >= min(MIN_TISSUE_SHARE, shares.max())]
        corners.append(laid + origin)
        _paint(uncovered, corners[-1], side, value=False)
    return np.concatenate(corners)


def patch_means(values: Mask | NDArray[np.float32], corners: Points, side: float) -> Points:
    """The mean under each patch, with zero for what lies past the edge."""
    sums = [values[window].sum(dtype=np.float64) for window in _windows(corners, side)]
    return np.array(sums, dtype=np.float64) / max(1, round(side)) ** 2


def footprint(shape: tuple[int, ...], corners: Points, side: float) -> Mask:
    covered = np.zeros(shape, dtype=bool)
    _paint(covered, corners, side, value=True)
    return covered


def mid_line(piece: Mask) -> Points:
    """The longest geodesic path through the skeleton of one connected piece."""
    skeleton = skeletonize(np.pad(piece, 1))[1:-1, 1:-1]
    paths = MCP_Geometric(np.where(skeleton, 1.0, np.inf))
    end = tuple(np.argwhere(skeleton)[0])
    # In a tree, the point farthest from anywhere is one end of the longest path.
    for _ in range(2):
        distances, _ = paths.find_costs([end])
        end = np.unravel_index(np.where(np.isinf(distances), -1, distances).argmax(), piece.shape)
    return np.array(paths.traceback(end), dtype=np.float64) + 0.5


def _along_core(piece: Mask, mpp: float, side: float, step: float) -> Points:
    """Rows of patches across the mid-line; none if the piece is not shaped like a core."""
    # Lumens would put loops in the skeleton.
    solid = ndimage.binary_fill_holes(piece)
    if solid.sum() > 1.5 * piece.sum():
        solid = piece  # a core that curls round to touch itself
    line = ndimage.gaussian_filter1d(mid_line(solid), max(side / 4, 1), axis=0, mode="nearest")
    length = np.linalg.norm(np.diff(line, axis=0), axis=1).sum()
    width = solid.sum() / max(length, 1)
    if length < MIN_CORE_ELONGATION * max(side, width) or width * mpp > MAX_CORE_WIDTH_UM:
        return np.empty((0, 2))

    line = np.vstack([_tip(solid, line[::-1], width), line, _tip(solid, line, width)])
    moves = np.abs(np.diff(line, axis=0))
    # Patches are upright, so steps are measured, and rows laid, along the nearer of the image's
    # axes. On a slanting core the rows then meet like bricks, where true perpendiculars overlap.
    distance = np.concatenate([[0], moves.max(axis=1).cumsum()])

    def point_at(position: float) -> Points:
        return np.array([np.interp(position, distance, axis) for axis in line.T])

    span = max(side, width)
    centres = []
    for position in _positions(distance[-1], side, step):
        centre = point_at(position)
        across = np.eye(2)[np.abs(point_at(position + span) - point_at(position - span)).argmin()]
        one, other = (_reach(solid, centre, way, 2 * width) for way in (across, -across))
        centres += [centre + across * (at - other) for at in _positions(one + other, side, step)]
    corners: Points = np.array(centres) - side / 2
    return corners[patch_means(piece, corners, side) >= MIN_TISSUE_SHARE]


def _tip(piece: Mask, line: Points, width: float) -> Points:
    """Where the line would leave the piece: a skeleton stops half a width short of the end."""
    direction = line[-1] - line[max(0, len(line) - 2 - int(width))]
    direction /= max(np.linalg.norm(direction), 1e-9)
    return np.asarray(line[-1] + direction * _reach(piece, line[-1], direction, width))


def _positions(extent: float, side: float, step: float) -> Points:
    """The centres of the patches that come nearest to filling 0 to `extent`."""
    return extent / 2 + _spread(max(1, round((extent - side) / step) + 1), step)


def _without_repeats(corners: Points, step: float) -> Points:
    """Rows cross on the inside of a bend. Drop a patch that repeats earlier ones."""
    kept = np.empty((0, 2))
    for corner in corners:
        shared = np.clip(1 - np.abs(kept - corner) / step, 0, 1).prod(axis=1)
        if shared.sum() <= MAX_REPEATED_SHARE:
            kept = np.vstack([kept, corner])
    return kept


def _reach(mask: Mask, start: Points, direction: Points, limit: float) -> float:
    """How far the mask goes on from `start`."""
    points = start + np.arange(math.ceil(limit))[:, None] * direction
    inside = ndimage.map_coordinates(mask, points.T - 0.5, order=0)
    return float(len(inside) if inside.all() else inside.argmin())


def _grid(shape: tuple[int, ...], side: float, step: float) -> Points:
    rows, columns = (
        (extent - side) / 2 + _spread(max(1, math.ceil((extent - side) / step) + 1), step)
        for extent in shape
    )
    return np.stack(np.meshgrid(rows, columns, indexing="ij"), axis=-1).reshape(-1, 2)


def _spread(count: int, step: float) -> Points:
    """Offsets, a step apart, centred on zero."""
    return (np.arange(count, dtype=np.float64) - (count - 1) / 2) * step


def _paint(mask: Mask, corners: Points, side: float, *, value: bool) -> None:
    for window in _windows(corners, side):
        mask[window] = value


def _windows(corners: Points, side: float) -> list[tuple[slice, slice]]:
    starts = np.rint(corners).astype(int)
    stops = np.maximum(np.rint(corners + side).astype(int), starts + 1)
    bounds = np.maximum(np.hstack([starts, stops]), 0).tolist()
    return [(slice(top, bottom), slice(left, right)) for top, left, bottom, right in bounds]
