"""What to do next, and how many readings are left."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from scipy.special import pdtr

from pathal.core.finishing import bound
from pathal.core.finishing.attempt import POSITIVES_SHARE, Assessment, Attempt, Design
from pathal.core.finishing.goal import UNREAD, Doubles, Goal, Integers, Knowledge, negative_class

BATCH_SHARE = 0.02
MIN_BATCH = 10
TOLERANCES = (0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 64, 90, 128)


class Forecast(BaseModel, frozen=True):
    """Slides still to be read. The count lies from `low` to `high` four times in five."""

    low: int
    likely: int
    high: int


@dataclass(frozen=True)
class Plan:
    batch: int  # Slides to read before the next round. 0 means: freeze now.
    sample: int  # The sample's size, if the model were frozen now.
    readings_left: Forecast
    is_out_of_reach: bool = False  # Nearly every slide would have to be read.
    within_reach: float | None = None  # Then: a `max_error` that would spare half of the rest.


def plan(goal: Goal, known: Knowledge, number: int = 1) -> Plan:
    """`number` is that of the next attempt."""
    unread = len(known.unread)
    batch = min(unread, max(MIN_BATCH, round(BATCH_SHARE * len(known.label))))
    if known.predicted is None:
        return Plan(batch, 0, Forecast(low=batch, likely=max(batch, unread // 2), high=unread))
    rows, chance = _order(goal, known)
    sample, _, rest = _cheapest(goal, known, rows, chance, number)
    left = unread - len(rows) + sample + round(rest)
    forecast = Forecast(low=left // 2, likely=left, high=min(unread, left * 3 // 2))
    return Plan(0 if rest <= batch else batch, sample, forecast)


def freeze(goal: Goal, known: Knowledge, number: int, seed: int) -> Attempt:
    """Draw the sample. `seed` must be random, and `number` counts every sample ever drawn."""
    rows, chance = _order(goal, known)
    sample, tolerance, _ = _cheapest(goal, known, rows, chance, number)
    drawn = np.zeros(len(rows), bool)
    drawn[np.random.default_rng(seed).choice(len(rows), sample, replace=False)] = True
    design = Design(
        number=number,
        seed=seed,
        risk=bound.risk_of_attempt(number),
        population=len(rows),
        sample=sample,
        tolerance=tolerance,
    )
    label = rows if known.predicted is None else known.predicted[rows]
    return Attempt(design, rows, label, chance, drawn)


def forecast_check(attempt: Attempt, assessment: Assessment) -> Forecast:
    """The readings left in an attempt."""
    left = len(assessment.to_read)
    awaited = attempt.design.sample - assessment.answered
    return Forecast(low=left, likely=left + awaited // 4, high=left + awaited)


def _order(goal: Goal, known: Knowledge) -> tuple[Integers, Doubles]:
    if known.predicted is None:
        return np.empty(0, np.int64), np.empty(0)
    rows = np.flatnonzero((known.label == UNREAD) & (known.predicted != UNREAD))
    errors = goal.errors(known.scheme)[known.predicted[rows]]
    chance = (known.chances_of_readings(rows) * errors).sum(axis=1)
    order = np.argsort(chance, kind="stable")
    return rows[order], chance[order]


def _cheapest(
    goal: Goal, known: Knowledge, rows: Integers, chance: Doubles, number: int
) -> tuple[int, int, float]:
    total, risk = 0.99 * len(known.label), bound.risk_of_attempt(number)
    if goal.error == "missed" and len(rows):
        negative = negative_class(known.scheme)
        total = float(((known.label != UNREAD) & (known.label != negative)).sum())
        total += 0.8 * (1 - known.chances_of_readings(rows)[:, negative]).sum()
        risk *= 1 - POSITIVES_SHARE
    allowed, expected = goal.allowed(total), chance.cumsum()
    options = [(0, -1, float(max(0, len(rows) - allowed)))]
    for tolerance in (each for each in TOLERANCES if each < len(rows) - allowed):
        sample = bound.smallest_sample(len(rows), tolerance, allowed, risk)
        rate = sample / len(rows)
        rest = (1 - rate) * (1 - pdtr(tolerance, rate * expected)).sum()
        options.append((sample, tolerance, float(rest)))
    return min(options, key=lambda option: option[0] + option[2])
