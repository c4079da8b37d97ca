"""How many of the model's errors a random sample can have left unseen.

The M unread slides are put in a fixed order, and m of them are drawn uniformly and read. Walk down
the order, and stop just before the sample's error number k + 1. More than K unseen errors lie
behind you only if at most k of the order's first K + k + 1 errors were drawn. Those slides were
fixed before the draw, so wherever they lie, and whatever made the order, that has the chance

    P(Hypergeometric(M, K + k + 1, m) ≤ k).

This is the fixed-sequence test of ever longer prefixes: each is passed while it holds at most k of
the sample's errors, and the first that is too long is passed with at most this chance.

If the walk ends with only x ≤ k errors, the smaller K(x) that belongs to x holds too, at no further
risk. Let the order have D errors in all.

- D ≥ K + k + 1: to end so is a case of the event above, so nothing is added to its chance.
- D < K + k + 1: a stop has seen k + 1 errors and leaves under K. So the claim fails only if the
  walk ends, and D - x > K(x). By the choice of K(x), P(Hypergeometric(M, D, m) ≤ x) is then within
  the risk: x lies in a lower tail whose chance is no more than that.
"""

from bisect import bisect_left

import numpy as np
import scipy

from pathal.core.finishing.goal import CONFIDENCE, Doubles, Integers

FIRST_ATTEMPT_SHARE = 0.9


def risk_of_attempt(number: int) -> float:
    """Its part of the 5%: 4.5% for number 1, then 0.5% / (j(j - 1)), whose sum is 0.5%."""
    share = (
        FIRST_ATTEMPT_SHARE if number == 1 else (1 - FIRST_ATTEMPT_SHARE) / (number * (number - 1))
    )
    return round((1 - CONFIDENCE) * share, 12)


def chance_to_overlook(population: int, sample: int, seen: int, unseen: int) -> float:
    """The chance above, for M, m, k and K. It rises with k, and falls with m and K."""
    errors = seen + unseen + 1
    if unseen >= population - sample:
        return 0
    drawn = np.arange(max(0, errors + sample - population), min(seen, sample) + 1)
    ways = _log_choose(errors, drawn) + _log_choose(population - errors, sample - drawn)
    return float(np.exp(ways - _log_choose(population, sample)).sum())


def most_unseen(population: int, sample: int, seen: int, risk: float) -> int:
    """The least K: an upper limit for the errors outside a sample that has `seen` of them."""

    def holds(unseen: int) -> bool:
        return chance_to_overlook(population, sample, seen, unseen) <= risk

    return bisect_left(range(population - sample), True, key=holds)


def fewest_unseen(population: int, sample: int, seen: int, risk: float) -> int:
    """The lower limit, from the upper one for the slides that are not errors."""
    return population - sample - most_unseen(population, sample, sample - seen, risk)


def tolerance(population: int, sample: int, allowed: int, risk: float) -> int:
    """The largest k, for K = `allowed`. -1 if even a faultless sample would prove too little."""

    def fails(seen: int) -> bool:
        return chance_to_overlook(population, sample, seen, allowed) > risk

    return bisect_left(range(sample + 1), True, key=fails) - 1


def smallest_sample(population: int, seen: int, allowed: int, risk: float) -> int:
    """The least m, for k = `seen` and K = `allowed`, which together are below M."""

    def holds(sample: int) -> bool:
        return chance_to_overlook(population, sample, seen, allowed) <= risk

    return seen + bisect_left(range(seen, population - allowed), True, key=holds)


def _log_choose(count: int, chosen: int | Integers) -> Doubles:
    gammaln = scipy.special.gammaln
    return np.asarray(gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1))
