"""One class for each place under a slide's patches, which may overlap and lie on no grid."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

CELLS_PER_SIDE = 4
LEVELS = 255  # A stored probability is a byte.

Boxes = NDArray[np.int32]  # [patches, x y and side], in full-resolution pixels
Levels = NDArray[np.uint8]  # [patches, patch classes]


def as_boxes(patches: ArrayLike) -> Boxes:
    return np.array(patches, np.int32).reshape(-1, 3)


def as_levels(probabilities: ArrayLike) -> Levels:
    return np.rint(np.multiply(probabilities, LEVELS)).clip(0, LEVELS).astype(np.uint8)


def likeliest(levels: NDArray[np.generic]) -> NDArray[np.intp]:
    """The background, unless the other classes together are likelier. Then the best of those."""
    others = levels[:, 1:].astype(float)
    return np.where(others.sum(axis=1) > LEVELS / 2, 1 + others.argmax(axis=1), 0)


def cells_by_class(boxes_level0: Sequence[Boxes], levels: Levels) -> NDArray[np.intp]:
    """[slides, patch classes]: the cells of each one's `ClassMap`. `levels` lie end to end.

    The slides are laid below each other, in cells, and mapped as one.
    """
    lengths = np.array([len(own) for own in boxes_level0])
    starts, boxes = lengths.cumsum() - lengths, np.concatenate(boxes_level0).astype(float)
    boxes[:, :2] -= np.minimum.reduceat(boxes[:, :2], starts).repeat(lengths, axis=0)
    boxes = np.rint(boxes / (boxes[starts, 2:] / CELLS_PER_SIDE).repeat(lengths, axis=0))
    heights = np.maximum.reduceat(boxes[:, 1], starts) + CELLS_PER_SIDE
    boxes[:, 1] += (heights.cumsum() - heights).repeat(lengths)
    whole, count = ClassMap(boxes, levels), levels.shape[1]
    slide = np.searchsorted(heights.cumsum(), whole.rows, side="right")
    return np.bincount(slide * count + whole.classes, minlength=len(starts) * count).reshape(
        -1, count
    )


class ClassMap:
    """Cells of a quarter of a patch's side. Each has the mean of the patches that cover it."""

    def __init__(self, boxes_level0: ArrayLike, levels: Levels) -> None:
        """A box is x, y and side. The first is whole, and others may be smaller."""
        boxes = np.asarray(boxes_level0, float)
        self.cell_level0 = float(boxes[0, 2]) / CELLS_PER_SIDE
        self._corner_level0 = boxes[:, :2].min(axis=0)
        x, y = np.rint((boxes[:, :2] - self._corner_level0) / self.cell_level0).astype(int).T
        # Cells are numbered row by row, with a gap that keeps a row's end from the next's start.
        self._stride = int(x.max()) + CELLS_PER_SIDE + 1
        down, across = np.indices((CELLS_PER_SIDE, CELLS_PER_SIDE)).reshape(2, -1)
        own_cells = np.rint(boxes[:, 2] / self.cell_level0).clip(min=1)
        patch, within = np.nonzero(np.maximum(down, across) < own_cells[:, None])
        covered = (y[patch] + down[within]) * self._stride + x[patch] + across[within]
        self._cells, cell, depth = np.unique(covered, return_inverse=True, return_counts=True)
        sums = [np.bincount(cell, own[patch]) for own in levels.T]
        self.classes = likeliest((np.array(sums) / depth).T)

    @property
    def rows(self) -> NDArray[np.intp]:
        """Of each of `classes`, counted in cells from the top."""
        return np.asarray(self._cells // self._stride)

    def outline(self, patch_class: int, slide_size: tuple[int, int]) -> list[shapely.Polygon]:
        """Each connected area of this class on the slide, with its holes, in its pixels."""
        cells = self._cells[self.classes == patch_class]
        if not len(cells):
            return []
        breaks = np.diff(cells) > 1
        top, left = np.divmod(cells[np.append(True, breaks)], self._stride)
        right = cells[np.append(breaks, True)] % self._stride + 1
        runs = np.array([(left, top), (right, top + 1)]).transpose(0, 2, 1)
        starts, ends = (runs * self.cell_level0 + self._corner_level0).clip(0, slide_size)
        boxes = shapely.box(*starts.T, *ends.T)[(starts < ends).all(axis=1)]
        return list(shapely.get_parts(shapely.simplify(shapely.union_all(boxes), 0)))
