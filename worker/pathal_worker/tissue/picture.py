"""A picture of what was seen in a slide, for the person who checks it."""

import numpy as np
from PIL import Image, ImageDraw

from pathal_worker.tissue.finding import TissueMap, widen
from pathal_worker.tissue.selection import Selection

PICTURE_PX = 1200
TISSUE_COLOUR = (0, 114, 178)
INK_COLOUR = (230, 120, 0)
PATCH_COLOUR = (0, 200, 60)


def draw_selection(
    overview: Image.Image, tissue_map: TissueMap, selection: Selection
) -> Image.Image:
    """Tissue is outlined in blue, the chosen patches in green, ink and its patches in orange."""
    scale = PICTURE_PX / max(overview.size)
    size = max(1, round(overview.width * scale)), max(1, round(overview.height * scale))
    pixels = np.array(overview.resize(size, Image.Resampling.BILINEAR))
    for mask, colour in ((tissue_map.tissue, TISSUE_COLOUR), (tissue_map.ink, INK_COLOUR)):
        scaled = np.asarray(Image.fromarray(mask).resize(size))
        pixels[widen(scaled, 3) & ~scaled] = colour
    picture = Image.fromarray(pixels)
    draw = ImageDraw.Draw(picture)
    side = selection.side * scale
    for corners, colour in ((selection.inked, INK_COLOUR), (selection.chosen, PATCH_COLOUR)):
        for top, left in corners * scale:
            box = (left, top, left + side, top + side)
            draw.rectangle(box, outline=colour, width=2 if side > 20 else 1)
    return picture
