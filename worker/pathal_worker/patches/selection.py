"""Choosing the patches that stand for a slide."""

from dataclasses import dataclass

import numpy as np

from pathal.encoders.spec import EncodingSpec
from pathal_worker.patches.layout import Points, footprint, lay_patches, patch_means
from pathal_worker.patches.tissue import TissueMap

MAX_INK_SHARE = 0.01


@dataclass(frozen=True)
class Selection:
    """Corners are (row, column) in the overview's pixels, as is `side`."""

    side: float
    chosen: Points  # highest blue ratio first
    inked: Points
    tissue_share: float


def select_patches(tissue_map: TissueMap, spec: EncodingSpec) -> Selection:
    tissue = tissue_map.tissue
    side = spec.patch_size_um / tissue_map.mpp
    step = side * (1 - spec.overlap)
    # When all tissue is wanted, a grid covers it with no gaps and nothing twice.
    follow_cores = spec.max_patches is not None
    corners = lay_patches(tissue, tissue_map.mpp, side, step, follow_cores=follow_cores)
    inked = patch_means(tissue_map.ink, corners, side) > MAX_INK_SHARE
    clean = corners[~inked]
    ranking = np.argsort(-patch_means(tissue_map.blue_ratio, clean, side), kind="stable")
    chosen = clean[ranking[: spec.max_patches]]
    seen = footprint(tissue.shape, chosen, side) & tissue
    return Selection(side, chosen, corners[inked], float(seen.sum() / max(tissue.sum(), 1)))
