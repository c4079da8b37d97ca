"""The samples that could prove a goal, and what each would cost in readings.

A larger sample tolerates more errors, so the walk down the order goes further, and fewer slides are
left to read. At a sampling rate f, the sample's errors in a prefix are about Poisson, with a mean
of f times the sum of the prefix's chances.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy

from pathal.core.finishing import bound
from pathal.core.finishing.attempt import POSITIVES_SHARE
from pathal.core.finishing.doubt import Doubts
from pathal.core.finishing.goal import UNREAD, Doubles, Goal, Integers, Knowledge, negative_class

TOLERANCES = (0, 1, 2, 3, 4, 5, 7, 9, 12, 16, 21, 28, 37, 50, 70, 100, 150, 250, 400)
# A sample is sized for a cohort a little smaller, so that a few slides can leave it at no cost.
KEPT = 0.99
# The lower limit for the positives lies 2.4 deviations below their estimate, which has one more.
POSITIVES_MARGIN = 3.4
SEASONED_LABELS = 200
LUCK = (np.arange(20) + 0.5) / 20


@dataclass(frozen=True, eq=False)
class Samples:
    """An entry for each. The first is no sample, which accepts only what cannot fail the goal."""

    size: Integers
    tolerance: Integers
    population: int
    free: int  # So many labels can be accepted whatever the model: they may all be errors.
    least_reach: int  # Those, and this model's that cannot be errors.

    @cached_property
    def _stops(self) -> Doubles:
        """[samples, LUCK]: the sum of chances at which the walk stops. Gamma(k + 1) over f."""
        rate = self.size[1:, None] / max(1, self.population)
        stops = scipy.special.gammaincinv(self.tolerance[1:, None] + 1, LUCK) / rate
        return np.vstack([np.zeros_like(LUCK), stops])

    def rest(self, chance: Doubles) -> Doubles:
        """[samples, LUCK]: the slides left to read beside the sample, in equally likely draws."""
        reach = np.searchsorted(chance.cumsum(), self._stops).clip(min=self.least_reach)
        return np.asarray(
            (self.population - reach) * (1 - self.size[:, None] / max(1, len(chance)))
        )

    def cheapest(self, chance: Doubles) -> tuple[int, Doubles]:
        """Which needs the fewest readings on average, and its `rest`."""
        rest = self.rest(chance)
        best = int((self.size + rest.mean(axis=1)).argmin())
        return best, rest[best]


def labels_before(sample: int) -> int:
    """A young model misjudges itself, so no sample is staked on fewer labels than it would cost."""
    return int(min(sample, SEASONED_LABELS))


def samples_for(goal: Goal, known: Knowledge, doubts: Doubts, number: int) -> Samples:
    """For the attempt of this number."""
    population, risk = len(doubts.rows), bound.risk_of_attempt(number)
    if goal.error != "missed":
        allowed = goal.allowed(KEPT * len(known.label))
        free, safe = goal.allowed(len(known.label)), 0
        options = [(_size(population, k, allowed, risk), k) for k in TOLERANCES]
    else:
        is_positive = (known.label != UNREAD) & (known.label != negative_class(known.scheme))
        read, risk = int(is_positive.sum()), risk * (1 - POSITIVES_SHARE)
        free, safe = goal.allowed(read), int((doubts.chance == 0).sum())
        options = [(_size_for_missed(goal, read, doubts, k, risk), k) for k in TOLERANCES]
    size, tolerance = np.array([(0, -1), *(each for each in options if each[0])]).T
    return Samples(size, tolerance, population, min(population, free), min(population, free + safe))


@lru_cache(maxsize=4096)
def _size(population: int, tolerance: int, allowed: int, risk: float) -> int:
    """m, or 0 if it is of no use: with K + k ≥ M none is needed, and k > K takes over half."""
    if tolerance > allowed or tolerance + allowed >= population:
        return 0
    return bound.smallest_sample(population, tolerance, allowed, risk)


def _size_for_missed(goal: Goal, read: int, doubts: Doubts, tolerance: int, risk: float) -> int:
    """A first size, as if the positives were known, says how many of them it could vouch for."""
    population, unread = len(doubts.rows), doubts.positives
    if not (first := _size(population, tolerance, goal.allowed(KEPT * (read + unread)), risk)):
        return 0
    deviation = (unread * (1 - unread / population) * (population / first - 1)) ** 0.5
    vouched = max(unread * first / population, unread - POSITIVES_MARGIN * deviation)
    return _size(population, tolerance, goal.allowed(KEPT * (read + vouched)), risk)
