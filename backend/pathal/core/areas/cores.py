"""Tumour length along needle cores, from their patches. Lengths are in whole patches' sides."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import coo_array, csgraph, csr_array
from scipy.spatial import KDTree

from pathal.core.areas.class_map import Boxes

MAX_CORE_WIDTH_MM = 2.5
MIN_ELONGATION = 3
MIN_SHARE_IN_CORES = 0.6  # The rest may be fragments.
TOUCHING = 1.25  # Between centres, along either axis.
# On a slanting core, neighbouring patches are up to √2 apart.
WIDEST_STEP = 1.5

Numbers = NDArray[np.float64]


def tumour_lengths(
    boxes_level0: Sequence[Boxes], is_tumour: NDArray[np.bool_], mpp: Sequence[float]
) -> Numbers:
    """Each slide's, in millimetres, over all pieces of tissue; NaN if they are not cores.

    Tumour counts wherever it lies across a core's width. Benign stretches between foci do not.
    `is_tumour` has the slides' patches end to end, since one slide at a time takes far longer.
    """
    slide = np.repeat(np.arange(len(mpp)), [len(own) for own in boxes_level0])
    side_level0 = np.array([own[0, 2] for own in boxes_level0], float)
    in_sides = np.concatenate(boxes_level0) / side_level0[slide, None]
    centres, sides = in_sides[:, :2] + in_sides[:, 2:] / 2, in_sides[:, 2]
    side_mm = side_level0 * mpp / 1000
    tree = KDTree(np.column_stack([centres, 2 * TOUCHING * slide]), balanced_tree=False)
    one, other = tree.query_pairs(TOUCHING, p=np.inf, output_type="ndarray").T
    steps = np.linalg.norm(centres[one] - centres[other], axis=1) + 1e-9
    graph = coo_array((steps, (one, other)), shape=(len(centres),) * 2).tocsr()
    _, piece = csgraph.connected_components(graph, directed=False)
    # The patch that is farthest from any other is at an end.
    from_end = _from_farthest(graph, piece, _from_farthest(graph, piece, np.zeros(len(centres))))

    sizes, lengths = np.bincount(piece, sides**2), np.ones(piece.max() + 1)
    np.maximum.at(lengths, piece, from_end + 1)
    widths, owner = sizes / lengths, slide[np.unique(piece, return_index=True)[1]]
    is_core = (lengths >= MIN_ELONGATION * widths) & (widths * side_mm[owner] <= MAX_CORE_WIDTH_MM)
    is_cores = np.bincount(owner, sizes * is_core) >= MIN_SHARE_IN_CORES * np.bincount(owner, sizes)

    # Stretches about twice as long as wide.
    stretches = ((lengths - 1) / (2 * widths.clip(min=1))).astype(int).clip(min=2)
    lines = _mid_lines(centres, piece, from_end, stretches)
    rows = np.flatnonzero(is_tumour & is_cores[slide])
    along = shapely.line_locate_point(lines[piece[rows]], shapely.points(centres[rows]))
    order = np.lexsort((along, piece[rows]))
    rows, gaps = rows[order], np.diff(along[order])
    # Each patch counts whole, but for the step to a near neighbour, which counts as it is.
    touching = (sides[rows[:-1]] + sides[rows[1:]]) / 2
    is_near = (np.diff(piece[rows]) == 0) & (gaps <= WIDEST_STEP * touching)
    parts = sides[rows]
    parts[1:] += np.where(is_near, gaps - touching, 0)
    return np.where(is_cores, np.bincount(slide[rows], parts, len(mpp)) * side_mm, np.nan)


def _from_farthest(graph: csr_array, piece: NDArray[np.int32], distances: Numbers) -> Numbers:
    """Each patch's distance, through its piece, from the one with that piece's greatest."""
    order = np.argsort(-distances, kind="stable")
    starts = order[np.unique(piece[order], return_index=True)[1]]
    return np.asarray(csgraph.dijkstra(graph, directed=False, indices=starts, min_only=True))


def _mid_lines(
    centres: Numbers, piece: NDArray[np.int32], from_end: Numbers, stretches: NDArray[np.intp]
) -> NDArray[np.object_]:
    """For each piece, through the middles of that many stretches of it, and on past both ends."""
    order, patches = np.lexsort((from_end, piece)), np.bincount(piece)
    stretches, piece = np.minimum(stretches, patches), piece[order]
    first, last = stretches.cumsum() - stretches, stretches.cumsum() - 1
    rank = np.arange(len(piece)) - (patches.cumsum() - patches)[piece]
    stretch = first[piece] + rank * stretches[piece] // patches[piece]
    sums = np.column_stack([np.bincount(stretch, axis) for axis in centres[order].T])
    middles, pieces = sums / np.bincount(stretch)[:, None], np.arange(len(patches))
    before = 3 * middles[first] - 2 * middles[np.minimum(first + 1, last)]
    after = 3 * middles[last] - 2 * middles[np.maximum(last - 1, first)]
    line = np.concatenate([pieces, pieces.repeat(stretches), pieces])
    order = np.argsort(line, kind="stable")
    points = np.concatenate([before, middles, after])[order]
    return np.asarray(shapely.linestrings(points, indices=line[order]))
