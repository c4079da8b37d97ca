"""An attempt is a frozen model with its sample. `assess` says what it proves today."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from pydantic import BaseModel

from pathal.core.finishing import bound
from pathal.core.finishing.goal import UNREAD, Doubles, Flags, Goal, Integers, negative_class
from pathal.core.labels import LabelScheme

# For `missed`, the part of an attempt's risk that is spent on the number of positives.
POSITIVES_SHARE = 0.2


class Outcome(IntEnum):
    """Of a sampled slide. Once it counts against the model it does so for good."""

    AWAITED = 0
    AGREED = 1  # Its first blind answer makes the model's label no error.
    AGAINST = 2  # It does; or the slide was deferred, unsuitable, or removed with no answer.


class Design(BaseModel, frozen=True):
    """How an attempt's sample was drawn."""

    number: int
    seed: int
    risk: float
    population: int
    sample: int
    tolerance: int

    def describe(self) -> str:
        return (
            f"{self.sample:,} of the {self.population:,} unread slides, drawn uniformly without "
            f"replacement with seed {self.seed}."
        )


@dataclass(frozen=True, eq=False)
class Attempt:
    """Each array has a place for every slide that the model labelled, the surest first.

    A place outlives its slide, so that removing a slide cannot take an error out of the sample.
    """

    design: Design
    row: Integers  # In today's cohort, or -1 if the slide has left it.
    label: Integers  # The model's, as a class of today's scheme.
    chance: Doubles  # Of an error, as the model saw it.
    drawn: Flags


@dataclass(frozen=True, eq=False)
class Assessment:
    """Slides are rows of today's cohort. Until it is `met`, the rest may still change."""

    accepted: Integers  # Unread slides whose final label is the model's.
    final: Integers  # For every row: a person's label, an accepted one, or UNREAD.
    to_read: Integers  # Sampled slides and those that the model cannot vouch for, shuffled.
    spare: Integers  # `accepted`, the least sure first: for readers who would otherwise wait.
    met: bool
    bound: float | None  # Once met: the share of errors is at most this.
    reach: int  # How many places of the order are accepted.
    answered: int  # Of the sample.
    against: int  # Of the sample.
    tolerance: int


def assess(
    goal: Goal, scheme: LabelScheme, label: Integers, attempt: Attempt, outcome: Integers
) -> Assessment:
    """`label` is each row's from a person today, and `outcome` has an `Outcome` for each place."""
    design, is_here = attempt.design, attempt.row >= 0
    reading = np.append(label, UNREAD)[attempt.row]
    is_corrected = (reading != UNREAD) & goal.errors(scheme)[attempt.label, reading]
    is_awaited = attempt.drawn & (outcome == Outcome.AWAITED)
    against = attempt.drawn & ((outcome == Outcome.AGAINST) | is_corrected | is_awaited & ~is_here)
    is_awaited &= ~against

    total, risk = len(label), design.risk
    if goal.error == "missed":
        total = _fewest_positives(scheme, label, attempt, risk * POSITIVES_SHARE)
        risk *= 1 - POSITIVES_SHARE
    allowed = goal.allowed(total)
    tolerance = bound.tolerance(design.population, design.sample, allowed, risk)
    tolerance = min(tolerance, design.tolerance) if goal.error != "missed" else tolerance

    is_open = is_here & (reading == UNREAD) & ~attempt.drawn
    could_err = is_open & goal.errors(scheme)[attempt.label].any(axis=1)
    proven = int((against.cumsum() <= tolerance).sum())
    reach = max(proven, int((could_err.cumsum() <= allowed).sum()))
    accepted = attempt.row[:reach][is_open[:reach]]
    final = label.copy()
    final[accepted] = attempt.label[:reach][is_open[:reach]]
    to_read = np.union1d(np.flatnonzero(final == UNREAD), attempt.row[is_awaited])
    unseen = int(could_err[:reach].sum())
    if reach == proven and tolerance >= 0:
        seen = int(against[:reach].sum())
        unseen = min(unseen, bound.most_unseen(design.population, design.sample, seen, risk))
    return Assessment(
        accepted=accepted,
        final=final,
        to_read=np.random.default_rng(design.seed).permutation(to_read),
        spare=accepted[::-1],
        met=not len(to_read),
        bound=None if len(to_read) else unseen / max(1, total),
        reach=reach,
        answered=int((attempt.drawn & ~is_awaited).sum()),
        against=int(against.sum()),
        tolerance=tolerance,
    )


def _fewest_positives(scheme: LabelScheme, label: Integers, attempt: Attempt, risk: float) -> int:
    is_positive = (label != UNREAD) & (label != negative_class(scheme))
    is_here = attempt.row >= 0
    rows, drawn = attempt.row[is_here], attempt.drawn[is_here]
    found = is_positive[rows]
    unseen = bound.fewest_unseen(len(rows), int(drawn.sum()), int(found[drawn].sum()), risk)
    return int(is_positive.sum() + max(0, unseen - found[~drawn].sum()))
