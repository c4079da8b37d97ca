"""Agreement between two sets of labels, with intervals that respect patients."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field

from pathal.core.labels import LabelScheme

RESAMPLES = 1000
MAX_BANDS = 10
MIN_BAND_SLIDES = 20
# Resampling fewer gives an interval that is far too narrow.
MIN_PATIENTS = 5

Confusion = NDArray[np.int64]
Statistic = Callable[[Confusion], float | None]


class Score(BaseModel):
    metric: Literal["qwk", "accuracy"]
    value: float
    low: float  # Both ends equal `value` where there is no interval.
    high: float
    balanced_accuracy: float | None
    slides: int
    confusion: list[list[int]]


class Calibration(BaseModel):
    """Whether a prediction that is given, say, 90% is right nine times in ten."""

    error: float = Field(
        description="The mean gap between confidence and accuracy, in up to ten equal bands of "
        "confidence. 0 is best, and a few hundred slides leave about 0.03 by chance."
    )
    confidence: float = Field(description="The mean probability of the predicted label.")
    accuracy: float


def confusion_matrix(truth: ArrayLike, predicted: ArrayLike, class_count: int) -> Confusion:
    """Counts with a row for each true class, over the whole scale even if a class is absent."""
    return _tally(_cells(truth, predicted, class_count), class_count)


def kappa(confusion: ArrayLike, *, quadratic: bool) -> float | None:
    """Cohen's kappa. None if chance alone gives full agreement, as when there is one class."""
    observed = np.asarray(confusion, dtype=float)
    gaps = np.subtract.outer(np.arange(len(observed)), np.arange(len(observed)))
    costs = gaps**2 if quadratic else gaps != 0
    by_chance = observed.sum(axis=1) @ costs @ observed.sum(axis=0)
    if by_chance == 0:
        return None
    return float(1 - (costs * observed).sum() * observed.sum() / by_chance)


def accuracy(confusion: Confusion) -> float:
    return float(confusion.trace() / confusion.sum())


def balanced_accuracy(confusion: Confusion) -> float:
    """The mean recall of the classes that are present."""
    totals = confusion.sum(axis=1)
    return float(np.mean(confusion.diagonal()[totals > 0] / totals[totals > 0]))


def quadratic_kappa(confusion: Confusion) -> float | None:
    return kappa(confusion, quadratic=True)


def bootstrap_interval(
    statistic: Statistic,
    truth: ArrayLike,
    predicted: ArrayLike,
    patients: ArrayLike,
    class_count: int,
) -> tuple[float, float] | None:
    """The 95% interval of `statistic(confusion)`. See `resampled_interval`."""
    cells = _cells(truth, predicted, class_count)
    return resampled_interval(
        lambda times: statistic(_tally(np.repeat(cells, times), class_count)), patients
    )


def resampled_interval(
    statistic: Callable[[NDArray[np.int64]], float | None], patients: ArrayLike
) -> tuple[float, float] | None:
    """The 95% interval over seeded resamples of whole patients.

    `statistic` is told how many times each slide was drawn. None with too few patients, or if it
    is undefined on every resample.
    """
    names, patient_of_slide = np.unique(np.asarray(patients), return_inverse=True)
    if len(names) < MIN_PATIENTS:
        return None
    rng = np.random.default_rng(0)
    values = []
    for _ in range(RESAMPLES):
        times_drawn = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        if (value := statistic(times_drawn[patient_of_slide])) is not None:
            values.append(value)
    if not values:
        return None
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)


def concordance(pairs: NDArray[np.float64]) -> float | None:
    """Lin's (1989), of (n, 2) numbers: 1 - E(x - y)² over what that would be for unrelated x and y.

    It is to numbers what quadratic weighted kappa is to grades. None if all are the same.
    """
    if not len(pairs) or not np.ptp(pairs):
        return None
    x, y = pairs.T
    return float(1 - np.mean((x - y) ** 2) / (x.var() + y.var() + (x.mean() - y.mean()) ** 2))


def score(
    truth: ArrayLike, predicted: ArrayLike, patients: ArrayLike, scheme: LabelScheme
) -> Score | None:
    """QWK for ordered labels, else accuracy. None without slides, or where QWK is undefined."""
    class_count = len(scheme.classes)
    confusion = confusion_matrix(truth, predicted, class_count)
    statistic: Statistic = quadratic_kappa if scheme.ordered else accuracy
    if not confusion.any() or (value := statistic(confusion)) is None:
        return None
    interval = bootstrap_interval(statistic, truth, predicted, patients, class_count)
    low, high = interval or (value, value)
    return Score(
        metric="qwk" if scheme.ordered else "accuracy",
        value=value,
        low=low,
        high=high,
        balanced_accuracy=balanced_accuracy(confusion),
        slides=int(confusion.sum()),
        confusion=confusion.tolist(),
    )


def calibration(confidence: ArrayLike, is_right: ArrayLike) -> Calibration | None:
    """Expected calibration error, from each prediction's probability. None under 20 slides."""
    confidence, is_right = np.asarray(confidence, dtype=float), np.asarray(is_right, dtype=float)
    bands = min(MAX_BANDS, len(confidence) // MIN_BAND_SLIDES)
    if not bands:
        return None
    gaps = (confidence - is_right)[np.argsort(confidence, kind="stable")]
    return Calibration(
        error=sum(abs(band.sum()) for band in np.array_split(gaps, bands)) / len(gaps),
        confidence=confidence.mean(),
        accuracy=is_right.mean(),
    )


def _cells(truth: ArrayLike, predicted: ArrayLike, class_count: int) -> NDArray[np.int64]:
    return np.asarray(truth, dtype=np.int64) * class_count + np.asarray(predicted, dtype=np.int64)


def _tally(cells: NDArray[np.int64], class_count: int) -> Confusion:
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)
