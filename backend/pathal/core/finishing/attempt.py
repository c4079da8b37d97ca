"""An attempt is a frozen model with its sample. `assess` says what it proves today.

`bound` has the argument. These things leave it true:

- Looks. The tolerance k is not chosen from the errors, and no goal is met while an answer is
  awaited. So however often one looks, there is one test, of the whole sample.
- Answers that are missing, or corrected. They only add to the sample's errors, which stops the walk
  sooner.
- Other readings. A slide that was not drawn counts for nothing in the sample, whoever picked it and
  why. Reading it can only take an error away.
- Changes of the cohort that owe nothing to the draw. Every slide keeps its place, and K follows
  today's size. k may fall with it, which reopens the goal, but never rises above the planned one.

For `missed`, K is a share of an unknown number of positives, and so is the k that belongs to it. A
lower limit for that number gives a k that is no larger, unless the limit fails. A fifth of the
attempt's risk pays for that.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from pydantic import BaseModel

from pathal.core.finishing import bound
from pathal.core.finishing.goal import UNREAD, Doubles, Flags, Goal, Integers, negative_class
from pathal.core.labels import LabelScheme

POSITIVES_SHARE = 0.2


class Outcome(IntEnum):
    """Of a sampled slide. Once it is `AGAINST`, it stays so."""

    AWAITED = 0
    AGREED = 1  # Its first blind answer makes the model's label no error.
    AGAINST = 2  # It does; or the slide was unsuitable, or was not read blind.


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

    def at_places(self, label: Integers) -> Integers:
        """From a label for each row to one for each place. UNREAD where the slide has left."""
        return np.append(label, UNREAD)[self.row]


@dataclass(frozen=True, eq=False)
class Assessment:
    """Slides are rows of today's cohort. Until it is `met`, awaited answers are taken to agree."""

    accepted: Integers  # Unread slides whose final label is the model's, the surest first.
    final: Integers  # For every row: a person's label, an accepted one, or UNREAD.
    to_read: Integers  # Sampled slides and those that the model cannot vouch for, shuffled.
    bound: float | None  # Once met: the share of errors is at most this.
    tolerance: int  # k, today.
    reach: int  # How many places are accepted.
    least_reach: int  # So many need no sample: they hold at most K labels that could be errors.
    # By place:
    is_unread: Flags  # And not drawn.
    is_awaited: Flags
    is_against: Flags
    answered: int  # Of the sample.

    @property
    def met(self) -> bool:
        return not len(self.to_read)

    @property
    def against(self) -> int:
        return int(self.is_against.sum())

    @property
    def spare(self) -> Integers:
        """For readers who would otherwise wait: the slides likeliest to be needed next."""
        return self.accepted[::-1]


def assess(
    goal: Goal, scheme: LabelScheme, label: Integers, attempt: Attempt, outcome: Integers
) -> Assessment:
    """`label` is each row's from a person today, and `outcome` has an `Outcome` for each place.

    In the letters of `bound`, with N rows and the goal's ε:

        K = ⌊εN⌋, and k = the largest that keeps the chance within the risk, up to the planned k
        reach = the places before the sample's error number k + 1, or more if those hold at most K
                unread labels that could be errors
        bound = the least of ε, the share of such labels within reach, and, if the whole sample has
                x ≤ k errors, the least K that belongs to x, over N

    For `missed`, N is the lower limit for the positives.
    """
    design, errors, reading = attempt.design, goal.errors(scheme), attempt.at_places(label)
    is_here, is_unanswered = attempt.row >= 0, outcome == Outcome.AWAITED
    is_corrected = (reading != UNREAD) & errors[attempt.label, reading]
    is_against = (outcome == Outcome.AGAINST) | is_corrected | (is_unanswered & ~is_here)
    is_against &= attempt.drawn
    is_awaited = attempt.drawn & is_unanswered & ~is_against
    is_unread = is_here & (reading == UNREAD) & ~attempt.drawn

    total, risk, planned = len(label), design.risk, design.tolerance
    if goal.error == "missed":
        hoped = label.copy()
        hoped[attempt.row[is_awaited]] = attempt.label[is_awaited]
        is_positive = (hoped != UNREAD) & (hoped != negative_class(scheme))
        total = _fewest_positives(is_positive, attempt, risk * POSITIVES_SHARE)
        risk, planned = risk * (1 - POSITIVES_SHARE), design.sample
    allowed = goal.allowed(total)
    tolerance = min(planned, bound.tolerance(design.population, design.sample, allowed, risk))

    could_err = is_unread & errors[attempt.label].any(axis=1)
    least_reach = int((could_err.cumsum() <= allowed).sum())
    reach = max(least_reach, int((is_against.cumsum() <= tolerance).sum()))
    places = np.flatnonzero(is_unread[:reach])
    final = label.copy()
    final[attempt.row[places]] = attempt.label[places]
    to_read = np.union1d(np.flatnonzero(final == UNREAD), attempt.row[is_awaited])

    unseen = int(could_err[:reach].sum())
    if (seen := int(is_against.sum())) <= tolerance:
        unseen = min(unseen, bound.most_unseen(design.population, design.sample, seen, risk))
    return Assessment(
        accepted=attempt.row[places],
        final=final,
        to_read=np.random.default_rng(design.seed).permutation(to_read),
        bound=None if len(to_read) else min(goal.max_error, unseen / max(1, total)),
        tolerance=tolerance,
        reach=reach,
        least_reach=least_reach,
        is_unread=is_unread,
        is_awaited=is_awaited,
        is_against=is_against,
        answered=design.sample - int(is_awaited.sum()),
    )


def outcomes_of(goal: Goal, scheme: LabelScheme, label: Integers, attempt: Attempt) -> Integers:
    """For `assess`, where each label is a first blind answer and none is ever changed."""
    reading = attempt.at_places(label)
    answered = np.where(
        goal.errors(scheme)[attempt.label, reading], Outcome.AGAINST, Outcome.AGREED
    )
    return np.where(reading == UNREAD, Outcome.AWAITED, answered)


def _fewest_positives(is_positive: Flags, attempt: Attempt, risk: float) -> int:
    """Those that were read, and the lower limit for the rest that the sample gives."""
    is_here = attempt.row >= 0
    found, drawn = is_positive[attempt.row[is_here]], attempt.drawn[is_here]
    outside = bound.fewest_unseen(len(found), int(drawn.sum()), int(found[drawn].sum()), risk)
    return int(is_positive.sum() + max(0, outside - found[~drawn].sum()))
