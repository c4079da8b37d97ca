"""The chance that each of the model's labels is an error. The bound does not rest on it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from pathal.core.finishing.goal import UNREAD, Doubles, Goal, Integers, Knowledge, negative_class
from pathal.core.labels import LabelScheme

# Among grades, a slip is this much rarer for each further step.
FURTHER_SLIP = 0.1
MAX_PATIENT_VARIANCE = 1.0


@dataclass(frozen=True, eq=False)
class Doubts:
    """The unread slides that the model labels, the surest first."""

    rows: Integers
    chance: Doubles  # That a reading would make the label an error.
    floor: Doubles  # That chance if the label were surely right: the readers' part in it.
    positives: float  # For `missed`: how many of them readers would call positive.


def doubts_of(goal: Goal, known: Knowledge) -> Doubts:
    if known.predicted is None or known.probabilities is None:
        return Doubts(np.empty(0, np.int64), np.empty(0), np.empty(0), 0)
    rows = np.flatnonzero((known.label == UNREAD) & (known.predicted != UNREAD))
    # Of two readings that differ, one at least is not the true class.
    slips = _slips(known.scheme, max(known.misreading, known.disagreement / 2))
    readings = _given_patients(known, known.probabilities.astype(float), rows) @ slips
    errors, predicted = goal.errors(known.scheme), known.predicted[rows]
    chance = (readings * errors[predicted]).sum(axis=1)
    floor = np.minimum(chance, (slips * errors).sum(axis=1)[predicted])
    positives = 0.0
    if goal.error == "missed":
        positives = float((1 - readings[:, negative_class(known.scheme)]).sum())
    order = np.argsort(chance, kind="stable")
    return Doubts(rows[order], chance[order], floor[order], positives)


def _slips(scheme: LabelScheme, rate: float) -> Doubles:
    """[true class, reading]: its chance, where `rate` of the readings are wrong."""
    classes = np.arange(len(scheme.classes))
    gaps = abs(classes[:, None] - classes)
    wrong = (gaps > 0) * (FURTHER_SLIP if scheme.ordered else 1.0) ** gaps
    return np.asarray((1 - rate) * (gaps == 0) + rate * wrong / wrong.sum(axis=1, keepdims=True))


def _given_patients(known: Knowledge, probabilities: Doubles, rows: Integers) -> Doubles:
    """The probabilities of `rows`, moved the way that their patients' read slides surprised.

    Each patient has an offset to each class's logit, of variance τ². With r the sum of their read
    slides' residuals and i that of p(1 - p), one Newton step puts it at τ²r / (1 + τ²i). Two slides
    of a patient have residuals whose product is τ²i₁i₂ on average, which gives τ². It is 0 where
    patients explain nothing.
    """
    if known.patient is None:
        return probabilities[rows]
    names, patient = np.unique(known.patient, return_inverse=True)
    read = np.flatnonzero((known.label != UNREAD) & ~np.isnan(probabilities[:, 0]))
    expected = probabilities[read]
    residual = np.eye(expected.shape[1])[known.label[read]] - expected
    own = np.stack([residual, expected * (1 - expected)], axis=1)
    sums = np.zeros((len(names), *own.shape[1:]))
    np.add.at(sums, patient[read], own)
    products, weight = np.square(sums).sum(axis=(0, 2)) - np.square(own).sum(axis=(0, 2))
    variance = np.clip(products / (weight + 1), 0, MAX_PATIENT_VARIANCE)
    # Halved, as what one class gains another loses, and the odds between them move by both.
    offsets = variance * sums[:, 0] / (1 + variance * sums[:, 1]) / 2
    return np.asarray(softmax(np.log(probabilities[rows] + 1e-12) + offsets[patient[rows]], axis=1))
