"""What to do next on the way to a goal.

The slides that the model cannot vouch for have to be read in any case. To read them before the
freeze costs nothing more, and teaches the model. So it is frozen only when few are left.
"""

from dataclasses import dataclass, replace

import numpy as np

from pathal.core.finishing import bound
from pathal.core.finishing.attempt import Assessment, Attempt, Design
from pathal.core.finishing.doubt import Doubts, doubts_of
from pathal.core.finishing.forecast import (
    Forecast,
    errors_so_far,
    forecast_check,
    forecast_learning,
)
from pathal.core.finishing.goal import MIN_BATCH, Doubles, Goal, Integers, Knowledge, least_batch
from pathal.core.finishing.sizing import Samples, labels_before, samples_for

# While much is left, a batch may add this share to the labels: the model changes slowly by then.
GROWTH = 1 / 3
# It is frozen once the slides left to read would add less than this share to its labels.
LITTLE_TO_LEARN = 0.3
NEARLY_ALL = 0.85
# With fewer labels, and under a quarter of the cohort's, a poor model is no sign of a hopeless one.
TELLING_LABELS = 64
OFFERS = (0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
# A second attempt has to promise to need at most this share of the readings that are left.
RETRY_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Plan:
    batch: int  # Slides to read before the next round. 0 means: freeze now.
    doubtful: Integers  # The rows to take them from, in turn. With no model, a round picks them.
    readings_left: Forecast
    is_out_of_reach: bool = False  # Even with luck, nearly every slide would have to be read.
    within_reach: float | None = None  # Then: a `max_error` that would spare half of the unread.


def plan(goal: Goal, known: Knowledge, number: int = 1) -> Plan:
    """`number` is that of the next attempt."""
    total, unread = len(known.label), len(known.unread)
    doubts = doubts_of(goal, known)
    if known.predicted is None:
        batch = min(unread, _batch(known, unread))
        return Plan(batch, doubts.rows, Forecast(low=batch, likely=unread, high=unread))
    samples = samples_for(goal, known, doubts, number)
    best, rest = samples.cheapest(doubts.chance)
    left = forecast_learning(known, doubts, samples)
    is_out_of_reach = _is_out_of_reach(known, doubts, samples, left)
    to_read = float(np.median(rest))
    is_ready = to_read <= max(least_batch(total), LITTLE_TO_LEARN * known.readings)
    is_ready &= known.readings >= labels_before(samples.size[best])
    return Plan(
        batch=0 if is_ready else min(samples.population, _batch(known, to_read)),
        # The model cannot see patients. Slides picked by them would spoil its calibration.
        doubtful=doubts_of(goal, replace(known, patient=None)).rows[::-1],
        readings_left=left,
        is_out_of_reach=is_out_of_reach,
        within_reach=_offer(goal, known, doubts, number) if is_out_of_reach else None,
    )


def freeze(goal: Goal, known: Knowledge, number: int, seed: int) -> Attempt:
    """Draw the sample. `seed` must be random, and `number` counts every sample ever drawn."""
    doubts = doubts_of(goal, known)
    samples = samples_for(goal, known, doubts, number)
    best, _ = samples.cheapest(doubts.chance)
    design = Design(
        number=number,
        seed=seed,
        risk=bound.risk_of_attempt(number),
        population=samples.population,
        sample=samples.size[best],
        tolerance=samples.tolerance[best],
    )
    drawn = np.zeros(design.population, bool)
    drawn[np.random.default_rng(seed).choice(len(drawn), design.sample, replace=False)] = True
    label = np.empty(0, np.int64) if known.predicted is None else known.predicted[doubts.rows]
    return Attempt(design, doubts.rows, label, doubts.chance, drawn)


def is_worth_retrying(
    goal: Goal, known: Knowledge, attempt: Attempt, assessment: Assessment
) -> bool:
    """Whether to drop an attempt: after bad luck, or with many new slides.

    If the sample has more errors than the model expected, the next is taken to have them too.
    """
    if known.predicted is None or len(assessment.to_read) <= assessment.is_awaited.sum():
        return False
    doubts, (seen, expected) = doubts_of(goal, known), errors_so_far(attempt, assessment)
    chance = doubts.chance * max(1, (seen + 1) / (expected + 1))
    again = _readings(known, samples_for(goal, known, doubts, attempt.design.number + 1), chance)
    return again + MIN_BATCH < RETRY_SHARE * forecast_check(attempt, assessment).likely


def _is_out_of_reach(known: Knowledge, doubts: Doubts, samples: Samples, left: Forecast) -> bool:
    total, unread = len(known.label), len(known.unread)
    fewest = float(left.low)
    if known.readings < min(TELLING_LABELS, total / 4):
        readers_alone = known.least_misreading * doubts.by_slip.clip(min=0)
        fewest = _readings(known, samples, readers_alone)
    return unread > MIN_BATCH and unread - fewest < min((1 - NEARLY_ALL) * total, unread / 2)


def _batch(known: Knowledge, to_read: float) -> int:
    return max(least_batch(len(known.label)), round(GROWTH * min(known.readings, to_read)))


def _readings(known: Knowledge, samples: Samples, chance: Doubles) -> float:
    """Those that are expected if the model is frozen now."""
    best, rest = samples.cheapest(chance)
    return float(len(known.unread) - samples.population + samples.size[best] + rest.mean())


def _offer(goal: Goal, known: Knowledge, doubts: Doubts, number: int) -> float | None:
    for max_error in (each for each in OFFERS if each > goal.max_error):
        wider = goal.model_copy(update={"max_error": max_error})
        samples = samples_for(wider, known, doubts, number)
        if _readings(known, samples, doubts.chance) <= len(known.unread) / 2:
            return max_error
    return None
