"""A slide's areas, tumour length and percent pattern 4, from its patches' probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pathal.core.areas.class_map import CELLS_PER_SIDE, Boxes, Levels, cells_by_class, likeliest
from pathal.core.areas.cores import tumour_lengths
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
    return measure_all([(levels, tissue)], scheme)[0]


def measure_all(slides: Sequence[tuple[Levels, Tissue]], scheme: LabelScheme) -> list[Areas]:
    """As `measure` for each. It needs about 2 kB a patch, so give a cohort in parts."""
    names, cells, lengths = patch_classes(scheme), {}, {}
    if placed := [at for at, (_, tissue) in enumerate(slides) if len(tissue.boxes_level0)]:
        boxes = [slides[at][1].boxes_level0 for at in placed]
        levels = np.concatenate([slides[at][0] for at in placed])
        cells = dict(zip(placed, cells_by_class(boxes, levels).tolist(), strict=True))
    scaled = {at: mpp for at in placed if (mpp := slides[at][1].mpp)}
    if scaled and names[0].casefold() in HEALTHY_NAMES:
        boxes = [slides[at][1].boxes_level0 for at in scaled]
        is_tumour = likeliest(np.concatenate([slides[at][0] for at in scaled])) > 0
        found = tumour_lengths(boxes, is_tumour, list(scaled.values()))
        lengths = dict(zip(scaled, found.tolist(), strict=True))
    return [
        _areas(
            cells.get(at) or np.bincount(likeliest(levels), minlength=len(names)).tolist(),
            lengths.get(at),
            tissue,
            scheme,
        )
        for at, (levels, tissue) in enumerate(slides)
    ]


def _areas(
    counts: list[int], length_mm: float | None, tissue: Tissue, scheme: LabelScheme
) -> Areas:
    """`counts` are of each class's cells or, where the patches have no places, its patches."""
    covered, boxes, total = tissue.share_under_patches, tissue.boxes_level0, sum(counts)
    if covered is not None and covered < MIN_COVERAGE:
        return Areas(withheld=f"The patches cover only {covered:.0%} of the tissue.")
    areas, total_mm2 = Areas(), None
    if len(boxes) and tissue.mpp:
        # Patches at an edge are partly glass, which the survey's figure leaves out.
        surveyed_mm2 = tissue.area_mm2 and covered and tissue.area_mm2 * covered
        cell_mm = float(boxes[0, 2]) / CELLS_PER_SIDE * tissue.mpp / 1000
        total_mm2 = surveyed_mm2 or total * cell_mm**2
    else:
        areas.withheld = NO_SCALE if len(boxes) else NO_PLACES
    if length_mm is not None and not math.isnan(length_mm):
        areas.tumour_length_mm = round(length_mm, 2)
    elif length_mm is not None and scheme.kind == "isup":
        areas.withheld = NOT_CORES
    areas.classes = [
        ClassArea(name=name, share=round(share, 5), mm2=total_mm2 and round(share * total_mm2, 4))
        for name, share in zip(patch_classes(scheme), (own / total for own in counts), strict=True)
    ]
    if scheme.kind == "isup" and (tumour := sum(counts[1:])):
        areas.percent_pattern_4 = round(100 * counts[1 + PATTERNS.index(4)] / tumour, 1)
    return areas
