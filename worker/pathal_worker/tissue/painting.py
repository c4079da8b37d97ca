"""Turning an admin's strokes into masks."""

import numpy as np
from PIL import Image, ImageDraw

from pathal.core.encoders.correction import Correction
from pathal_worker.tissue.masks import Mask

_ADDED, _REMOVED = 1, 2


def paint(correction: Correction, shape: tuple[int, ...], cell_level0: float) -> tuple[Mask, Mask]:
    """What is added and what is removed, over this many rows and columns of cells."""
    canvas = Image.new("L", (shape[1], shape[0]))
    draw = ImageDraw.Draw(canvas)
    for stroke in correction:
        points = [(x / cell_level0, y / cell_level0) for x, y in stroke.points_level0]
        fill = _ADDED if stroke.adds else _REMOVED
        width = min(stroke.width_level0 / cell_level0, 2 * max(shape))
        if not width and len(points) > 2:
            draw.polygon(points, fill)
            continue
        draw.line(points, fill, max(1, round(width)))
        for point in points:
            draw.circle(point, width / 2, fill)
    painted = np.asarray(canvas)
    return painted == _ADDED, painted == _REMOVED
