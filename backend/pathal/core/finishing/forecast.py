"""How many readings are left. Unlike the bound, this rests on the model's probabilities."""

import numpy as np
import scipy
from pydantic import BaseModel

from pathal.core.finishing.attempt import Assessment, Attempt
from pathal.core.finishing.doubt import Doubts
from pathal.core.finishing.goal import MIN_BATCH, Doubles, Knowledge, least_batch
from pathal.core.finishing.sizing import Samples, labels_before

QUANTILES = (0.1, 0.5, 0.9)
# A Fibonacci lattice: evenly spread quantiles of three things that are not known.
FUTURES = (np.outer([1, 21, 15], np.arange(34)) % 34 + 0.5) / 34
# These were fitted to simulated goals. The model's errors fall with this power of its labels.
LEARNING = 0.3
ERRORS_SPREAD = 0.5  # The deviation of their logarithm from what it expects.
# Hard slides say little of how often readers slip on easy ones. This is the same for that share,
# whose median is taken as a part of the model's estimate, and never as none.
SLIP_SPREAD, SLIP_PART, LEAST_SLIP = 2.0, 0.27, 0.001
MOST_SLIP = 0.25
# Before its sample, the model's own estimate of its errors counts as much as this many seen ones.
PRIOR_ERRORS = 6
DRAWS = 400


class Forecast(BaseModel, frozen=True):
    """Slides still to be read. The count lies from `low` to `high` four times in five."""

    low: int
    likely: int
    high: int

    @classmethod
    def of(cls, counts: Doubles) -> "Forecast":
        low, likely, high = np.quantile(counts, QUANTILES)
        return cls(low=np.floor(low), likely=np.round(likely), high=np.ceil(high))

    def less(self, count: int) -> "Forecast":
        return Forecast(**{name: max(0, own - count) for name, own in self})


def forecast_learning(known: Knowledge, doubts: Doubts, samples: Samples) -> Forecast:
    """The cost of the cheapest sample, over futures with more or fewer errors.

    They differ in how many the model makes once it has learnt from the doubtful slides, how many
    readers make, and where in a batch the learning ends.
    """
    read, unpredicted = known.readings, len(known.unread) - samples.population
    growth = 1 + samples.cheapest(doubts.chance)[1].mean() / max(1, read)
    errors_luck, slips_luck = scipy.special.ndtri(FUTURES[:2])
    factors = growth**-LEARNING * np.exp(ERRORS_SPREAD * errors_luck)
    batch = least_batch(len(known.label))
    spread = SLIP_SPREAD * (MIN_BATCH / batch) ** 0.25  # The first batch has easy slides too.
    slips = (SLIP_PART * known.misreading + LEAST_SLIP) * np.exp(spread * slips_luck)
    slips = np.maximum(slips.clip(max=MOST_SLIP), known.least_misreading)
    ends = batch * (2 * FUTURES[2] - 1)
    counts = []
    for factor, slip, end in zip(factors, slips, ends, strict=True):
        best, rest = samples.cheapest(factor * doubts.own + slip * doubts.by_slip.clip(min=0))
        size = samples.size[best]
        counts.append(size + rest.clip(min=labels_before(size) - read) + end)
    most = samples.population - samples.free
    return Forecast.of(unpredicted + np.concatenate(counts).clip(0, most))


def errors_so_far(attempt: Attempt, assessment: Assessment) -> tuple[int, float]:
    """Among the sample's answers: those seen, and those that the model expected."""
    return assessment.against, float(attempt.chance[attempt.drawn & ~assessment.is_awaited].sum())


def forecast_check(attempt: Attempt, assessment: Assessment) -> Forecast:
    """The readings left in an attempt, from seeded draws of the answers that are awaited."""
    rng, (seen, expected) = np.random.default_rng(0), errors_so_far(attempt, assessment)
    places = np.flatnonzero(assessment.is_awaited | assessment.is_against)
    factor = rng.gamma(PRIOR_ERRORS + seen, 1 / (PRIOR_ERRORS + expected), (DRAWS, 1))
    chance = factor * attempt.chance[places]
    is_against = (rng.random(chance.shape) < chance) | assessment.is_against[places]
    passed = (is_against.cumsum(axis=1) <= assessment.tolerance).sum(axis=1)
    reach = np.append(places, len(attempt.row))[passed].clip(
        assessment.least_reach, assessment.reach
    )
    accepted = np.append(0, assessment.is_unread.cumsum())[reach]
    return Forecast.of(len(assessment.to_read) + len(assessment.accepted) - accepted)
