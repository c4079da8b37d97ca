"""Agreement between two sets of labels, with intervals that respect patients."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, Field

from pathal.core import intervals
from pathal.core.intervals import Doubles, Estimate, Integers
from pathal.core.labels import LabelScheme

MAX_BANDS = 10
MIN_BAND_SLIDES = 20

Confusion = NDArray[np.int64]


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
    cells = np.asarray(truth, dtype=np.int64) * class_count + np.asarray(predicted, dtype=np.int64)
    return np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)


def kappa(confusion: ArrayLike, *, quadratic: bool) -> float | None:
    """Cohen's kappa. None if chance alone gives full agreement, as when there is one class."""
    observed = np.asarray(confusion, dtype=float)
    costs = _costs(len(observed), quadratic)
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


def score_of(confusion: Confusion, scheme: LabelScheme) -> float | None:
    return quadratic_kappa(confusion) if scheme.ordered else accuracy(confusion)


def kappa_estimate(
    first: ArrayLike, second: ArrayLike, patients: ArrayLike, class_count: int, *, quadratic: bool
) -> Estimate | None:
    """As `kappa`, from each slide's two classes, and with an interval."""
    first, second = (np.asarray(each, dtype=np.int64) for each in (first, second))
    costs, one_hot = _costs(class_count, quadratic), np.eye(class_count)

    def of_totals(totals: Doubles) -> Doubles:
        rows, columns = np.split(totals[..., 1:], 2, axis=-1)
        by_chance = ((rows @ costs) * columns).sum(axis=-1)
        return np.asarray(1 - totals[..., 0] * rows.sum(axis=-1) / by_chance)

    terms = np.column_stack([costs[first, second], one_hot[first], one_hot[second]])
    return intervals.coefficient(of_totals, terms, patients)


def concordance(pairs: Doubles, patients: ArrayLike) -> Estimate | None:
    """Lin's (1989), of (n, 2) numbers: 1 - E(x - y)² over what that would be for unrelated x and y.

    It is to numbers what quadratic weighted kappa is to grades. None if all are the same.
    """
    if not len(pairs) or not np.ptp(pairs):
        return None

    def of_totals(totals: Doubles) -> Doubles:
        count, x, y, squares, gaps = totals.T
        return np.asarray(1 - gaps / (squares - 2 * x * y / count))

    x, y = (pairs - pairs.mean()).T
    terms = np.column_stack([np.ones_like(x), x, y, x**2 + y**2, (x - y) ** 2])
    return intervals.coefficient(of_totals, terms, patients)


def score_estimate(
    truth: ArrayLike, predicted: ArrayLike, patients: ArrayLike, scheme: LabelScheme
) -> Estimate | None:
    """QWK for ordered labels, else accuracy. None without slides, or where QWK is undefined."""
    if scheme.ordered:
        return kappa_estimate(truth, predicted, patients, len(scheme.classes), quadratic=True)
    return intervals.mean(np.equal(truth, predicted), patients) if np.size(truth) else None


def score(
    truth: ArrayLike, predicted: ArrayLike, patients: ArrayLike, scheme: LabelScheme
) -> Score | None:
    if (found := score_estimate(truth, predicted, patients, scheme)) is None:
        return None
    confusion = confusion_matrix(truth, predicted, len(scheme.classes))
    return Score(
        metric="qwk" if scheme.ordered else "accuracy",
        value=found.value,
        low=found.value if found.low is None else found.low,
        high=found.value if found.high is None else found.high,
        balanced_accuracy=balanced_accuracy(confusion),
        slides=int(confusion.sum()),
        confusion=confusion.tolist(),
    )


def calibration(confidence: ArrayLike, is_right: ArrayLike) -> Calibration | None:
    """Expected calibration error, from each prediction's probability. None under 20 slides."""
    confidence, is_right = np.asarray(confidence, dtype=float), np.asarray(is_right, dtype=float)
    if not (bands := equal_bands(confidence)):
        return None
    gaps = confidence - is_right
    return Calibration(
        error=sum(abs(gaps[band].sum()) for band in bands) / len(gaps),
        confidence=confidence.mean(),
        accuracy=is_right.mean(),
    )


def equal_bands(probabilities: Doubles) -> list[Integers]:
    """The rows in up to ten bands of 20 or more, from the lowest probability to the highest."""
    count = min(MAX_BANDS, len(probabilities) // MIN_BAND_SLIDES)
    return np.array_split(np.argsort(probabilities, kind="stable"), count) if count else []


def _costs(class_count: int, quadratic: bool) -> Doubles:
    gaps = np.subtract.outer(np.arange(class_count), np.arange(class_count))
    return np.asarray(gaps**2 if quadratic else gaps != 0, dtype=float)
