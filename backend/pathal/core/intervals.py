"""95% intervals for statistics of slides, whose independent units are patients.

The variance is the jackknife's, with one patient left out at a time. A statistic p on a scale from
0 to 1 is then as precise as a share of p(1 - p) / variance independent trials, and gets Wilson's
interval for that many, widened by Student's t (Kott and Carr, 1997). Nothing is drawn at random.
"""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import scipy  # Which loads `special` only when it is used: most commands never do.
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

Z_95 = 1.959963984540054
MIN_PATIENTS = 5  # Fewer say too little of how patients differ.

Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Estimate(BaseModel):
    """With its 95% interval, if it has one."""

    value: float
    low: float | None
    high: float | None


class Rate(Estimate):
    """A share of independent trials, with its 95% interval."""

    low: float
    high: float


def wilson_rate(hits: int, trials: int) -> Rate:
    low, high = _wilson(hits / trials, trials)
    return Rate(value=hits / trials, low=low, high=high)


def exact_rate(hits: int, trials: int) -> Rate:
    """Clopper and Pearson's, for a rare event in few trials, where Wilson's starts too high."""
    misses, quantile = trials - hits, scipy.special.betaincinv
    return Rate(
        value=hits / trials,
        low=quantile(hits, misses + 1, 0.025) if hits else 0,
        high=quantile(hits + 1, misses, 0.975) if misses else 1,
    )


def _wilson(share: float, trials: float) -> tuple[float, float]:
    centre = (share * trials + Z_95**2 / 2) / (trials + Z_95**2)
    margin = Z_95 * math.sqrt(trials * share * (1 - share) + Z_95**2 / 4) / (trials + Z_95**2)
    return max(0, min(centre - margin, share)), min(1, max(centre + margin, share))


def numbered(names: ArrayLike) -> Integers:
    """From 0, with no gaps."""
    return np.unique(np.asarray(names), return_inverse=True)[1]


def numbered_in_order(names: Iterable[Hashable]) -> Integers:
    """From 0, as they first come, so that nothing depends on a database's ids."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def totals_by(owner: Integers, terms: NDArray[Any]) -> Doubles:
    """From [slides, ...] to [owners, ...]."""
    totals = np.zeros((owner.max(initial=-1) + 1, *terms.shape[1:]))
    np.add.at(totals, owner, terms)
    return totals


def highest_by(owner: Integers, values: NDArray[Any]) -> NDArray[Any]:
    """From [slides] to [owners], for values that are not negative."""
    highest = np.zeros(owner.max() + 1, values.dtype)
    np.maximum.at(highest, owner, values)
    return highest


def independent_trials(weights: NDArray[Any]) -> float:
    """Kish's: how many equal trials are as precise as independent ones with these weights."""
    return float(weights.sum() ** 2 / np.square(weights).sum())


def student_95(count: int) -> float:
    """What replaces 1.96 where a variance is estimated from this many units."""
    return float(scipy.special.stdtrit(count - 1, 0.975))


def jackknife_margin(without_each: Doubles) -> float | None:
    """Half a symmetric interval. None with few patients, or if one of them is indispensable."""
    count = len(without_each)
    if count < MIN_PATIENTS or not np.isfinite(without_each).all():
        return None
    return float(student_95(count) * np.sqrt((count - 1) * without_each.var()))


def bounded(value: float, without_each: Doubles, fewest: float, most: float) -> Estimate:
    """For a statistic from 0 to 1, which is known to be worth between `fewest` and `most` trials.

    It counts as the fewest where the jackknife sees no variation, as when every answer is right.
    """
    value = min(max(value, 0), 1)
    margin, trials = jackknife_margin(without_each), fewest
    if margin and margin > 1e-9:
        trials = max(fewest, min(most, value * (1 - value) * (Z_95 / margin) ** 2))
    if not trials:
        return Estimate(value=value, low=None, high=None)
    low, high = _wilson(value, trials)
    return Estimate(value=value, low=low, high=high)


def mean(values: ArrayLike, patients: ArrayLike, strata: ArrayLike | None = None) -> Estimate:
    """Of one or more values from 0 to 1. With `strata`, the mean of their means.

    With one slide a patient, a share gets exactly Wilson's interval.
    """
    values, patient = np.asarray(values, dtype=float), numbered(patients)
    stratum = np.zeros_like(patient) if strata is None else numbered(strata)
    member = np.eye(stratum.max() + 1)[stratum]
    sums, counts = totals_by(patient, member * values[:, None]), totals_by(patient, member)
    with np.errstate(invalid="ignore", divide="ignore"):
        without_each = ((sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts)).mean(axis=1)
    weights = 1 / counts.sum(axis=0)[stratum]
    # A value between 0 and 1 varies less than a coin does.
    most = math.inf if (values % 1).any() else independent_trials(weights)
    fewest = independent_trials(np.bincount(patient, weights))
    return bounded(
        float((sums.sum(axis=0) / counts.sum(axis=0)).mean()), without_each, fewest, most
    )


def coefficient(
    statistic: Callable[[Doubles], Doubles], terms: Doubles, patients: ArrayLike
) -> Estimate | None:
    """For a statistic from -1 to 1 of the totals of `terms`, which is [slides, terms].

    `statistic` maps [..., terms] to [...]. None where it is undefined. Perfect agreement leaves
    nothing to tell how large a disagreement would be, and has no interval.
    """
    own = totals_by(numbered(patients), terms)
    with np.errstate(invalid="ignore", divide="ignore"):
        value, without_each = float(statistic(own.sum(axis=0))), statistic(own.sum(axis=0) - own)
    if not math.isfinite(value):
        return None
    halved = bounded((1 + value) / 2, without_each / 2, 0, math.inf)
    if halved.low is None or halved.high is None:
        return Estimate(value=value, low=None, high=None)
    return Estimate(value=value, low=2 * halved.low - 1, high=2 * halved.high - 1)
