"""Rankings that spread a batch out, without a candidate-by-candidate matrix."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min

from pathal_worker.learning.ranking import Ranking, Scores
from pathal_worker.learning.state import Floats

FAR = 1e30  # The gap while nothing is covered. Scores have to be finite.

# Squared distances from every candidate to the one at a position.
DistancesTo = Callable[[int], Scores]


def distances_among(points: Floats) -> DistancesTo:
    norms = np.square(points).sum(axis=1)
    return lambda position: np.asarray(norms + norms[position] - 2 * (points @ points[position]))


def gaps_to(points: Floats, covered: Floats) -> Scores:
    """The squared distance from each point to the nearest covered one."""
    if not len(covered):
        return np.full(len(points), FAR)
    _, distances = pairwise_distances_argmin_min(points, covered)
    return np.asarray(distances**2)


def farthest_first(
    gaps: Scores, distances_to: DistancesTo, score: Callable[[Scores], Scores] = np.asarray
) -> Ranking:
    """Rank by the squared distance to all that is covered, each pick included."""

    def after(position: int) -> Scores:
        return score(np.minimum(gaps, distances_to(position), out=gaps))

    return Ranking(score(gaps), after)


def kmeans_plus_plus(gaps: Scores, distances_to: DistancesTo, rng: np.random.Generator) -> Ranking:
    """Draw each pick with a chance in proportion to its squared distance from what is covered."""

    def race(gaps: Scores) -> Scores:
        # The first of several exponential clocks to ring is a draw in proportion to their rates.
        return -rng.standard_exponential(len(gaps)) / np.maximum(gaps, 1e-20)

    return farthest_first(gaps, distances_to, race)
