"""How many of the model's errors a random sample can have left unseen.

The M unread slides are put in a fixed order, and m of them are drawn uniformly. Walk down the
order, and stop just before the sample's error number k + 1. More than K unseen errors lie behind
only if, of the order's first K + k + 1 errors, at most k were drawn. Those slides were fixed before
the draw, so wherever they lie the chance is hypergeometric: `chance_to_overlook`.
"""

from bisect import bisect_left

import numpy as np
from scipy.special import gammaln

from pathal.core.finishing.goal import CONFIDENCE, Doubles, Integers

FIRST_ATTEMPT_SHARE = 0.9


def risk_of_attempt(number: int) -> float:
    """Its part of the 5%, from number 1. The parts add up to 5%, since Σ 1/(j(j-1)) is 1."""
    later = (1 - FIRST_ATTEMPT_SHARE) / max(1, number * (number - 1))
    return (1 - CONFIDENCE) * (FIRST_ATTEMPT_SHARE if number == 1 else later)


def chance_to_overlook(population: int, sample: int, seen: int, unseen: int) -> float:
    """That more than `unseen` errors are passed before more than `seen` are drawn."""
    errors = seen + unseen + 1
    if errors > population:
        return 0
    drawn = np.arange(max(0, errors + sample - population), min(seen, sample) + 1)
    ways = _log_choose(errors, drawn) + _log_choose(population - errors, sample - drawn)
    return float(np.exp(ways - _log_choose(population, sample)).sum())


def most_unseen(population: int, sample: int, seen: int, risk: float) -> int:
    def holds(unseen: int) -> bool:
        return chance_to_overlook(population, sample, seen, unseen) <= risk

    return bisect_left(range(population - sample), True, key=holds)


def fewest_unseen(population: int, sample: int, seen: int, risk: float) -> int:
    return population - sample - most_unseen(population, sample, sample - seen, risk)


def tolerance(population: int, sample: int, allowed: int, risk: float) -> int:
    """The most errors that the sample may show. -1 if even none would prove nothing."""

    def fails(seen: int) -> bool:
        return chance_to_overlook(population, sample, seen, allowed) > risk

    if allowed >= population - sample:
        return sample
    return bisect_left(range(min(sample, population - allowed - 1) + 1), True, key=fails) - 1


def smallest_sample(population: int, seen: int, allowed: int, risk: float) -> int:
    def holds(sample: int) -> bool:
        return chance_to_overlook(population, sample, seen, allowed) <= risk

    return bisect_left(range(seen, max(0, population - allowed)), True, key=holds) + seen


def _log_choose(count: int, chosen: int | Integers) -> Doubles:
    return np.asarray(gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1))


def share_interval(population: int, sample: int, found: int) -> tuple[float, float]:
    """The exact 95% interval of a population's share, from a uniform sample of it."""
    sizes = (population, sample, found, (1 - CONFIDENCE) / 2)
    return (found + fewest_unseen(*sizes)) / population, (found + most_unseen(*sizes)) / population
