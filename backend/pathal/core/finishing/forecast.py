"""How many readings are left. Unlike the bound, this rests on the model's probabilities."""

import numpy as np
from pydantic import BaseModel
from scipy.special import ndtri

from pathal.core.finishing.attempt import Assessment, Attempt
from pathal.core.finishing.doubt import Doubts
from pathal.core.finishing.goal import Doubles, Knowledge
from pathal.core.finishing.sizing import Samples

QUANTILES = (0.1, 0.5, 0.9)
FUTURES = ndtri((np.arange(15) + 0.5) / 15)
LEARNING = 0.3
SPREAD = 0.25
SPREAD_BY_LEARNING = 0.2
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


def forecast_learning(known: Knowledge, doubts: Doubts, samples: Samples) -> Forecast:
    """The cost of the cheapest sample, over futures in which the model has more or fewer errors."""
    unread = len(known.unread)
    read = len(known.label) - unread
    growth = np.log1p(samples.cheapest(doubts.chance)[1].mean() / max(1, read))
    factors = np.exp(-LEARNING * growth + (SPREAD + SPREAD_BY_LEARNING * growth) * FUTURES)
    counts = []
    for factor in factors:
        best, rest = samples.cheapest(doubts.floor + factor * (doubts.chance - doubts.floor))
        counts.append(unread - samples.population + samples.size[best] + rest)
    return Forecast.of(np.concatenate(counts))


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
