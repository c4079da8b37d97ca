"""What to read while there are too few labels to train a model."""

import numpy as np

from pathal.core.progress import Progress
from pathal_worker.learning.bags import Bags
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.spread import distances_among, gaps_to, kmeans_plus_plus
from pathal_worker.learning.state import CohortState, Integers

# The lesser components are mostly noise, in which every slide is far from every other.
COMPONENTS = 32


def rank_for_diversity(
    bags: Bags,
    candidates: Integers,
    state: CohortState,
    rng: np.random.Generator,
    progress: Progress,
) -> Ranking:
    """k-means++ on the encoder's features, away from the slides already read or queued."""
    rows = np.concatenate([candidates, np.setdiff1d(state.covered, candidates)])
    outlines = np.ascontiguousarray(bags.outlines(rows, progress)[:, :COMPONENTS])
    points, covered = np.split(outlines, [len(candidates)])
    return kmeans_plus_plus(gaps_to(points, covered), distances_among(points), rng)
