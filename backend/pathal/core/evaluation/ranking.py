"""How well probabilities rank positive slides above negative ones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pathal.core.evaluation.answers import Cut
from pathal.core.intervals import (
    Doubles,
    Estimate,
    Flags,
    Integers,
    bounded,
    independent_trials,
    numbered,
)

MAX_CURVE_POINTS = 200


class _Area(NamedTuple):
    value: float
    without_each: Doubles
    fewest_trials: float
    most_trials: float


def auroc(cuts: Iterable[Cut], patient: Integers, group: Integers | None = None) -> Estimate | None:
    """The chance that a positive slide outranks a negative one, averaged over the cuts.

    With `group`, only slides of one group are compared, so what tells groups apart is of no help.
    None if no cut has such a pair.
    """
    group = np.zeros_like(patient) if group is None else group
    found = (_area(cut.truth, cut.chance, patient, group) for cut in cuts if cut.chance is not None)
    if not (areas := [area for area in found if area]):
        return None
    values, without_each, fewest, most = map(np.array, zip(*areas, strict=True))
    # At worst the cuts repeat each other, and at best they are independent.
    fewest_trials, most_trials = 1 / np.mean(1 / fewest), len(areas) / np.mean(1 / most)
    return bounded(values.mean(), without_each.mean(axis=0), fewest_trials, most_trials)


def roc_curve(cut: Cut) -> list[list[float]]:
    """Empty without both positives and negatives. A long curve is thinned evenly."""
    if cut.chance is None or cut.truth.all() or not cut.truth.any():
        return []
    step = numbered(-cut.chance)
    rates = (np.bincount(step, side).cumsum() / side.sum() for side in (~cut.truth, cut.truth))
    points = np.vstack([[0, 0], np.column_stack(list(rates))])
    kept = np.linspace(0, len(points) - 1, min(len(points), MAX_CURVE_POINTS)).round().astype(int)
    return list(points[kept].round(5).tolist())


def _area(positive: Flags, chance: Doubles, patient: Integers, group: Integers) -> _Area | None:
    """Mann and Whitney's statistic. Leaving a patient out takes away each pair that they are in."""
    rank = numbered(chance)
    own = _pairs(positive, rank, group)
    if not own[1].any():
        return None
    # A pair within one patient would be taken away twice.
    twice = _pairs(positive, rank, numbered(group * (patient.max() + 1) + patient)) / 2
    wins, pairs = own.sum(axis=1) / 2
    lost_wins, lost_pairs = (np.bincount(patient, each) for each in own - twice)
    with np.errstate(invalid="ignore", divide="ignore"):
        without_each = (wins - lost_wins) / (pairs - lost_pairs)

    value, sides = wins / pairs, (positive, ~positive)
    fewest = min(independent_trials(np.bincount(patient, own[1] * side)) for side in sides)
    # Near 1 the jackknife's variance rests on a few pairs, and is often far too low. It is taken
    # as at least half of Newcombe's (2006), which is for independent slides with a long tail.
    m, n = (independent_trials(own[1] * side) for side in sides)
    overlap = (1 - value) / (2 - value) + value / (1 + value)
    return _Area(value, without_each, fewest, 2 * m * n / (1 + ((m + n) / 2 - 1) * overlap))


def _pairs(positive: Flags, rank: Integers, group: Integers) -> Doubles:
    """[2, slides]: each one's pairs within its group that are in the right order, and all of them.

    A tie is half right.
    """
    span = rank.max() + 1
    key, found = group * span + rank, np.zeros((2, len(rank)))
    for side in (positive, ~positive):
        others, first = np.sort(key[~side]), group[side] * span
        start, end = np.searchsorted(others, [first, first + span])
        place = np.searchsorted(others, [key[side], key[side] + 1]).mean(axis=0)
        found[:, side] = place - start if side is positive else end - place, end - start
    return found
