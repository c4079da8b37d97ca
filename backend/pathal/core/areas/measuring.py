"""A slide's areas, tumour length and percent pattern 4, from its patches' probabilities."""

from dataclasses import dataclass

import numpy as np

from pathal.core.areas.class_map import Boxes, ClassMap, Levels, likeliest
from pathal.core.areas.cores import tumour_length
from pathal.core.areas.schemas import Areas, ClassArea
from pathal.core.labels import LabelScheme
from pathal.core.patch_classes import HEALTHY_NAMES, PATTERNS, patch_classes

MIN_COVERAGE = 0.7

NO_PLACES = "The features have no `coords`, so there is no area or length."
NO_SCALE = "The slide's scale is unknown, so there is no area or length."
NOT_CORES = "The tissue is not shaped like needle cores, so there is no length."


@dataclass(frozen=True)
class Tissue:
    """What is known of a slide. With a lab's own features, the tissue was never surveyed."""

    boxes_level0: Boxes  # One for each patch, or none at all.
    mpp: float | None
    area_mm2: float | None = None
    share_under_patches: float | None = None


def measure(levels: Levels, tissue: Tissue, scheme: LabelScheme) -> Areas:
    covered = tissue.share_under_patches
    if covered is not None and covered < MIN_COVERAGE:
        return Areas(withheld=f"The patches cover only {covered:.0%} of the tissue.")
    names, boxes = patch_classes(scheme), tissue.boxes_level0
    cells = ClassMap(boxes, levels) if len(boxes) else None
    counts = np.bincount(cells.classes if cells else likeliest(levels), minlength=len(names))
    areas, total_mm2 = Areas(), None
    if cells and tissue.mpp:
        # Patches at an edge are partly glass, which the survey's figure leaves out.
        surveyed_mm2 = tissue.area_mm2 and covered and tissue.area_mm2 * covered
        total_mm2 = surveyed_mm2 or counts.sum() * (cells.cell_level0 * tissue.mpp / 1000) ** 2
        if names[0].casefold() in HEALTHY_NAMES:
            length = tumour_length(boxes, likeliest(levels) > 0, tissue.mpp)
            areas.tumour_length_mm = length and round(length, 2)
            areas.withheld = NOT_CORES if length is None and scheme.kind == "isup" else None
    else:
        areas.withheld = NO_SCALE if cells else NO_PLACES
    areas.classes = [
        ClassArea(name=name, share=round(share, 5), mm2=total_mm2 and round(share * total_mm2, 4))
        for name, share in zip(names, (counts / counts.sum()).tolist(), strict=True)
    ]
    if scheme.kind == "isup" and (tumour := counts[1:].sum()):
        areas.percent_pattern_4 = round(float(100 * counts[1 + PATTERNS.index(4)] / tumour), 1)
    return areas
