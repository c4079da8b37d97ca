"""Morphology on masks. Reaches are in cells; a few shifts are far quicker than SciPy."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Mask = NDArray[np.bool_]
Field = NDArray[np.float32]
Labels = NDArray[np.int32]


def widen(mask: Mask, reach: int) -> Mask:
    """Dilation by an octagon."""
    wide = mask.copy()
    for step in range(reach):
        _widen_once(wide, step)
    return wide


def _widen_once(mask: Mask, step: int) -> None:
    """By a square and a cross in turn."""
    source = mask.copy()
    mask[1:] |= source[:-1]
    mask[:-1] |= source[1:]
    if step % 2 == 0:
        source = mask.copy()
    mask[:, 1:] |= source[:, :-1]
    mask[:, :-1] |= source[:, 1:]


def depths(mask: Mask, limit: int) -> NDArray[np.uint8]:
    """How many steps of narrowing take each cell away, up to the limit."""
    gone, depth = ~mask, np.zeros(mask.shape, np.uint8)
    for step in range(limit):
        if gone.all():
            break
        depth += ~gone
        _widen_once(gone, step)
    return depth


def narrow(mask: Mask, reach: int) -> Mask:
    return ~widen(~mask, reach)


def opened(mask: Mask, reach: int) -> Mask:
    """Without what is narrower than twice the reach."""
    return widen(narrow(mask, reach), reach)


def closed(mask: Mask, reach: int) -> Mask:
    """Without gaps narrower than twice the reach. The image's border closes no gap."""
    rows, columns = mask.shape
    framed = narrow(widen(np.pad(mask, reach), reach), reach)
    return framed[reach : reach + rows, reach : reach + columns]


def label(mask: Mask) -> Labels:
    """Numbers the connected pieces from 1."""
    return np.asarray(ndimage.label(mask, structure=np.ones((3, 3)))[0])


def pieces_over(cells: float, mask: Mask) -> Mask:
    pieces = label(mask)
    return np.asarray((np.bincount(pieces[mask], minlength=1) >= cells)[pieces] & mask)


def pieces_touching(seeds: Mask, mask: Mask) -> Mask:
    if not (seeds := seeds & mask).any():
        return seeds
    pieces = label(mask)
    touched = np.zeros(pieces.max() + 1, dtype=bool)
    touched[pieces[seeds]] = True
    return np.asarray(touched[pieces])


def without_holes(mask: Mask) -> Mask:
    gaps, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
    return np.asarray(gaps[1:-1, 1:-1] != gaps[0, 0])


def border(shape: tuple[int, ...]) -> Mask:
    frame = np.ones(shape, dtype=bool)
    frame[1:-1, 1:-1] = False
    return frame


def smooth(values: Field | Mask, side: int) -> Field:
    """The mean over a square, on the last two axes."""
    if side not in (3, 5):
        return np.asarray(ndimage.uniform_filter(values, side, output=np.float32, axes=(-2, -1)))
    rows, columns = values.shape[-2:]
    margins = [(0, 0)] * (values.ndim - 2) + [(side // 2, side // 2)] * 2
    padded = np.multiply(np.pad(values, margins, mode="symmetric"), side**-2, dtype=np.float32)
    down = reduce(np.add, (padded[..., top : top + rows, :] for top in range(side)))
    return np.asarray(reduce(np.add, (down[..., left : left + columns] for left in range(side))))
