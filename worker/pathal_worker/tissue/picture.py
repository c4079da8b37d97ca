"""A picture of what was seen in a slide, for the person who checks it."""

import numpy as np
from PIL import Image, ImageDraw

from pathal_worker.tissue.finding import TissueMap
from pathal_worker.tissue.masks import Mask, widen
from pathal_worker.tissue.selection import Selection

PICTURE_PX = 1200
TISSUE_COLOUR = (0, 90, 200)
PATCH_COLOUR = (0, 200, 60)
INK_COLOUR = (255, 130, 0)
EDGE_COLOUR = (0, 205, 225)
UNSURE_COLOUR = (245, 215, 0)
REMOVED_COLOUR = (110, 110, 110)
# A third of the tint keeps the slide visible, and the outline survives a contact sheet's shrinking.
TINT = 90
OUTLINE_PX = 3


def draw_selection(
    overview: Image.Image, mpp: float, found: TissueMap, selection: Selection, removed: Mask
) -> Image.Image:
    """Covers exactly the slide. What was left out is tinted, by its reason."""
    scale = PICTURE_PX / max(overview.size)
    size = max(1, round(overview.width * scale)), max(1, round(overview.height * scale))
    picture = overview.resize(size, Image.Resampling.BILINEAR)
    cell_px = scale * found.cell_um / mpp
    rows, columns = found.tissue.shape
    cells_size = max(1, round(columns * cell_px)), max(1, round(rows * cell_px))
    for mask, colour, tint in (
        (removed, REMOVED_COLOUR, TINT),
        (found.maybe & ~found.ink & ~found.edges, UNSURE_COLOUR, TINT),
        (found.tissue, TISSUE_COLOUR, 0),
        (found.edges, EDGE_COLOUR, TINT),
        (found.ink, INK_COLOUR, TINT),
    ):
        if mask.any():
            inside = np.asarray(Image.fromarray(mask).resize(cells_size))
            outline = widen(inside, OUTLINE_PX) & ~inside
            opacity = Image.fromarray(inside * np.uint8(tint) + outline * np.uint8(255))
            picture.paste(colour, (0, 0), opacity)
    draw = ImageDraw.Draw(picture)
    for (top, left), side in zip(
        selection.chosen * cell_px, selection.sides * cell_px, strict=True
    ):
        box = (left, top, left + side, top + side)
        draw.rectangle(box, outline=PATCH_COLOUR, width=2 if side > 20 else 1)
    return picture
