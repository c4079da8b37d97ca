"""Turning an admin's strokes into masks."""

import numpy as np
from PIL import Image, ImageDraw

from pathal.encoders.correction import Correction
from pathal_worker.tissue.finding import Mask

_ADDED, _REMOVED = 1, 2


def paint(correction: Correction, size: tuple[int, int], downsample: float) -> tuple[Mask, Mask]:
    """What is added and what is removed, on an overview of this width and height."""
    canvas = Image.new("L", size)
    draw = ImageDraw.Draw(canvas)
    for stroke in correction:
        points = [(x / downsample, y / downsample) for x, y in stroke.points_level0]
        fill = _ADDED if stroke.adds else _REMOVED
        width = min(stroke.width_level0 / downsample, 2 * max(size))
        if not width and len(points) > 2:
            draw.polygon(points, fill)
            continue
        draw.line(points, fill, max(1, round(width)))
        for point in points:
            draw.circle(point, width / 2, fill)
    painted = np.asarray(canvas)
    return painted == _ADDED, painted == _REMOVED
