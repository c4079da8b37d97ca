"""Rows of patches along a needle core's mid-line, as in Li et al. (2022). Lengths are in cells."""

import math

import numpy as np
from scipy import ndimage
from skimage.graph import MCP_Geometric
from skimage.morphology import skeletonize

from pathal_worker.tissue.masks import Mask, without_holes
from pathal_worker.tissue.squares import Points, patch_means

# Needles cut cores about a millimetre wide; some are flattened on the slide.
MAX_CORE_WIDTH_UM = 2500
MAX_CORE_MM2 = 100
# With more, a grid wastes little, and comparing each patch with the others would be slow.
MAX_CORE_PATCHES = 5000
MIN_CORE_ELONGATION = 3
MIN_TISSUE_SHARE = 0.1
MAX_REPEATED_SHARE = 0.45
SLIVER = 0.1  # of a step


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


def along_core(piece: Mask, cell_um: float, side: float, step: float) -> Points:
    """Rows of patches across the mid-line; none if the piece is not shaped like a core."""
    if piece.sum() > min(MAX_CORE_MM2 * (1000 / cell_um) ** 2, MAX_CORE_PATCHES * step**2):
        return np.empty((0, 2))
    # Lumens would put loops in the skeleton.
    solid = without_holes(piece)
    if solid.sum() > 1.5 * piece.sum():
        solid = piece  # a core that curls round to touch itself
    line = ndimage.gaussian_filter1d(mid_line(solid), max(side / 4, 1), axis=0, mode="nearest")
    length = np.linalg.norm(np.diff(line, axis=0), axis=1).sum()
    width = solid.sum() / max(length, 1)
    if length < MIN_CORE_ELONGATION * max(side, width) or width * cell_um > MAX_CORE_WIDTH_UM:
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
    return _without_repeats(corners[patch_means(piece, corners, side) >= MIN_TISSUE_SHARE], step)


def _tip(piece: Mask, line: Points, width: float) -> Points:
    """Where the line would leave the piece: a skeleton stops half a width short of the end."""
    direction = line[-1] - line[max(0, len(line) - 2 - int(width))]
    direction /= max(np.linalg.norm(direction), 1e-9)
    return np.asarray(line[-1] + direction * _reach(piece, line[-1], direction, width))


def _positions(extent: float, side: float, step: float) -> Points:
    """The centres of the patches that fill 0 to `extent`, but for a sliver."""
    return extent / 2 + spread(max(1, math.ceil((extent - side) / step - SLIVER) + 1), step)


def _without_repeats(corners: Points, step: float) -> Points:
    """Rows cross on the inside of a bend. Drop a patch that repeats earlier ones."""
    kept = np.zeros(len(corners), dtype=bool)
    for index, corner in enumerate(corners):
        down, across = np.maximum(1 - np.abs(corners[kept] - corner) / step, 0).T
        kept[index] = down @ across <= MAX_REPEATED_SHARE
    return corners[kept]


def _reach(mask: Mask, start: Points, direction: Points, limit: float) -> float:
    """How far the mask goes on from `start`."""
    points = start + np.arange(math.ceil(limit))[:, None] * direction
    inside = ndimage.map_coordinates(mask, points.T - 0.5, order=0)
    return float(len(inside) if inside.all() else inside.argmin())


def spread(count: int, step: float) -> Points:
    """Offsets, a step apart, centred on zero."""
    return (np.arange(count, dtype=np.float64) - (count - 1) / 2) * step
