"""What a runtime makes of a network, and the patch on which it is checked."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pathal.sources.imaging.slide import Pixels

# uint8 [n, side, side, 3] to [n, dimension]. A row does not depend on the other patches.
Forward = Callable[[Pixels], NDArray[np.float32]]


def probe(side_px: int) -> Pixels:
    """One patch of pink and purple blotches, the same on every run."""
    blotches = np.random.default_rng(0).random((1, side_px, side_px, 1))
    at = np.arange(side_px) // 4
    colours = (240, 200, 220) - blotches[:, at][:, :, at] * (150, 160, 80)
    return np.ascontiguousarray(colours, np.uint8)
