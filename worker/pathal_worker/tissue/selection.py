"""Choosing the patches that stand for a slide."""

from dataclasses import dataclass

import numpy as np

from pathal.encoders.spec import EncodingSpec
from pathal.errors import PathalError
from pathal_worker.tissue.finding import TissueMap
from pathal_worker.tissue.layout import Points, footprint, lay_patches, patch_means

MAX_INK_SHARE = 0.01
MAX_CANDIDATES = 500_000
# More is no biopsy, and comparing each patch with the others would be slow.
MAX_CANDIDATES_ON_CORES = 20_000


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
    candidates = tissue.sum() / step**2
    if candidates > MAX_CANDIDATES:
        raise PathalError(
            f"The tissue would make over {MAX_CANDIDATES:,} patches of {spec.patch_size_um:g} µm. "
            "Check the slide's scale, or choose larger patches or less overlap."
        )
    # When all tissue is wanted, a grid covers it with no gaps and nothing twice.
    follow_cores = spec.max_patches is not None and candidates <= MAX_CANDIDATES_ON_CORES
    corners = lay_patches(tissue, tissue_map.mpp, side, step, follow_cores=follow_cores)
    inked = patch_means(tissue_map.ink, corners, side) > MAX_INK_SHARE
    clean = corners[~inked]
    ranking = np.argsort(-patch_means(tissue_map.blue_ratio, clean, side), kind="stable")
    chosen = clean[ranking[: spec.max_patches]]
    seen = footprint(tissue.shape, chosen, side) & tissue
    return Selection(side, chosen, corners[inked], float(seen.sum() / max(tissue.sum(), 1)))
