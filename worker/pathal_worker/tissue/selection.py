"""Choosing the patches that stand for a slide, and accounting for the tissue that they miss."""

import math
from dataclasses import dataclass

import numpy as np

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.slide_facts import Reason
from pathal_worker.tissue.finding import TissueMap
from pathal_worker.tissue.layout import lay_halves, lay_patches
from pathal_worker.tissue.masks import Field, Mask, widen
from pathal_worker.tissue.squares import Points, footprint, patch_means

MAX_CANDIDATES = 500_000


@dataclass(frozen=True)
class Selection:
    """In the map's cells. Corners are (row, column)."""

    # Whole ones before halves, and the bluest first, so that the first 36 are the paper's choice.
    chosen: Points
    sides: Points
    # Shares of all that might be tissue, which add up to 1 if there is any.
    tissue_share: float
    left_out: dict[Reason, float]

    @property
    def lost_share(self) -> float:
        """What no number of patches would have covered."""
        return sum(share for reason, share in self.left_out.items() if reason != "unsampled")

    def emptied(self) -> "Selection":
        unsampled = self.left_out.get("unsampled", 0) + self.tissue_share
        return Selection(
            self.chosen[:0], self.sides[:0], 0.0, self.left_out | {"unsampled": unsampled}
        )


def select_patches(found: TissueMap, colour: Field, spec: EncodingSpec) -> Selection:
    side = spec.patch_size_um / found.cell_um
    step = side * (1 - spec.overlap)
    if found.tissue.sum() / step**2 > MAX_CANDIDATES:
        raise PathalError(
            f"The tissue would make over {MAX_CANDIDATES:,} patches of {spec.patch_size_um:g} µm. "
            "Check the slide's scale, or choose larger patches or less overlap."
        )
    barred, blueness = found.ink | found.edges, blue_ratio(colour) * found.tissue

    def bluest_first(corners: Points, side: float) -> Points:
        return corners[np.argsort(-patch_means(blueness, corners, side), kind="stable")]

    whole = bluest_first(lay_patches(found.tissue, barred, found.cell_um, side, step), side)
    halves = bluest_first(lay_halves(found.tissue, barred, whole, side), side / 2)
    laid = np.vstack([whole, halves])
    sides = np.repeat([side, side / 2], [len(whole), len(halves)])
    kept = np.s_[: spec.max_patches]
    reached = footprint(barred.shape, laid, sides[:, None])
    seen = footprint(barred.shape, laid[kept], sides[kept, None])
    return Selection(laid[kept], sides[kept], *_account(found, reached, seen, side))


def blue_ratio(colour: Field) -> Field:
    """High where nuclei are dense (Li et al., 2022). Colour is [3, ...], from 0 to 255."""
    red, green, blue = colour
    return np.asarray(100 * blue / (1 + red + green) * 256 / (1 + red + green + blue))


def _account(
    found: TissueMap, reached: Mask, seen: Mask, side: float
) -> tuple[float, dict[Reason, float]]:
    possible = found.tissue | found.maybe
    total = max(int(possible.sum()), 1)
    unseen = possible & ~seen
    seen_share = float(possible.sum() - unseen.sum()) / total
    never, reach = ~reached, math.ceil(side)
    causes: dict[Reason, Mask] = {
        "ink": never & widen(found.ink, reach),
        "edge": never & widen(found.edges, reach),
        "unsure": never & found.maybe,
        "unsampled": possible,
    }
    left_out: dict[Reason, float] = {}
    for reason, cells in causes.items():
        if count := int((unseen & cells).sum()):
            left_out[reason] = count / total
        unseen &= ~cells
    return seen_share, left_out
