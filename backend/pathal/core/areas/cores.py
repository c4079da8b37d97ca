"""Tumour length along needle cores, from their patches. Lengths are in whole patches' sides."""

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


def tumour_length(boxes_level0: Boxes, is_tumour: NDArray[np.bool_], mpp: float) -> float | None:
    """In millimetres, over all pieces of tissue; None if they are not cores.

    Tumour counts wherever it lies across a core's width. Benign stretches between foci do not.
    """
    in_sides = boxes_level0 / boxes_level0[0, 2]
    centres, sides = in_sides[:, :2] + in_sides[:, 2:] / 2, in_sides[:, 2]
    side_mm = float(boxes_level0[0, 2]) * mpp / 1000
    one, other = KDTree(centres).query_pairs(TOUCHING, p=np.inf, output_type="ndarray").T
    steps = np.linalg.norm(centres[one] - centres[other], axis=1) + 1e-9
    graph = coo_array((steps, (one, other)), shape=(len(centres),) * 2).tocsr()
    _, piece = csgraph.connected_components(graph, directed=False)
    # The patch that is farthest from any other is at an end.
    from_end = _from_farthest(graph, piece, _from_farthest(graph, piece, np.zeros(len(centres))))

    sizes, lengths = np.bincount(piece, sides**2), np.ones(piece.max() + 1)
    np.maximum.at(lengths, piece, from_end + 1)
    widths = sizes / lengths
    is_core = (lengths >= MIN_ELONGATION * widths) & (widths * side_mm <= MAX_CORE_WIDTH_MM)
    if sizes[is_core].sum() < MIN_SHARE_IN_CORES * sizes.sum():
        return None
    total = 0.0
    for number in np.unique(piece[is_tumour]):
        own = piece == number
        line = _mid_line(centres[own], from_end[own], float(widths[number]))
        along = shapely.line_locate_point(line, shapely.points(centres[own & is_tumour]))
        reach = sides[own & is_tumour][np.argsort(along)] / 2
        gaps, touching = np.diff(np.sort(along)), reach[:-1] + reach[1:]
        total += (
            reach[0] + np.where(gaps > WIDEST_STEP * touching, touching, gaps).sum() + reach[-1]
        )
    return total * side_mm


def _from_farthest(graph: csr_array, piece: NDArray[np.int32], distances: Numbers) -> Numbers:
    """Each patch's distance, through its piece, from the one with that piece's greatest."""
    order = np.argsort(-distances, kind="stable")
    starts = order[np.unique(piece[order], return_index=True)[1]]
    return np.asarray(csgraph.dijkstra(graph, directed=False, indices=starts, min_only=True))


def _mid_line(centres: Numbers, from_end: Numbers, width: float) -> shapely.LineString:
    """Through the middles of stretches about twice as long as wide, and on past both ends."""
    count = max(2, int(from_end.max() / (2 * max(width, 1))))
    stretches = np.array_split(centres[np.argsort(from_end)], count)
    middles = np.array([own.mean(axis=0) for own in stretches if len(own)])
    ends, inner = middles[[0, -1]], middles[[1 % len(middles), -2 % len(middles)]]
    first, last = ends + 2 * (ends - inner)
    return shapely.LineString([first, *middles, last])
