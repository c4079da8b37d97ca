"""Prints the (y, x) of histolab's tiles of one slide, under several settings, as JSON."""

import json
import sys

from histolab.filters import image_filters as image  # type: ignore[import-not-found]
from histolab.filters import morphological_filters as morphological
from histolab.slide import Slide  # type: ignore[import-not-found]
from histolab.tiler import GridTiler  # type: ignore[import-not-found]


def tiles(path: str, side_px: int) -> dict[str, list[tuple[int, int]]]:
    slide = Slide(path, "")
    # Its own choice, a 32nd of the size, would be far too coarse for slides at 4 µm a pixel.
    overview = slide.scaled_image(4)
    usual = (
        image.RgbToGrayscale(),
        image.OtsuThreshold(),
        morphological.BinaryDilation(),
        morphological.RemoveSmallHoles(),
        morphological.RemoveSmallObjects(),
    )
    pens = (
        *usual[:2],
        image.ApplyMaskImage(overview),
        image.GreenPenFilter(),
        image.BluePenFilter(),
        image.RedPenFilter(),
        image.RgbToGrayscale(),
        image.Lambda(lambda grey: grey.point(lambda level: level or 255)),
        *usual[1:],
    )
    found = {}
    for name, filters in (("default", usual), ("pen filters", pens)):
        mask = image.Compose(filters)(overview)
        for percent in (0, 20, 80):
            tiler = GridTiler((side_px,) * 2, check_tissue=percent > 0, tissue_percent=percent)
            boxes = [box for _, box in tiler._tiles_generator(slide, lambda _, mask=mask: mask)]
            corners = [(int(box.y_ul), int(box.x_ul)) for box in boxes]
            found[f"histolab, {name}, tissue {percent}%"] = corners
    return found


if __name__ == "__main__":
    print(json.dumps(tiles(sys.argv[1], int(sys.argv[2]))))
