"""The chance that each of the model's labels is an error. The bound does not rest on it."""

from dataclasses import dataclass

import numpy as np
import scipy

from pathal.core.finishing.goal import (
    UNREAD,
    Doubles,
    Goal,
    Integers,
    Knowledge,
    least_batch,
    negative_class,
)
from pathal.core.labels import LabelScheme

# Among grades, a slip is this much rarer for each further step.
FURTHER_SLIP = 0.1
MAX_PATIENT_VARIANCE = 1.0
# A goal's model is calibrated on slides that were picked for being hard. That makes it too modest
# about the rest, and makes it blame its readers for too much. These two allow for that.
SHARPENING = 0.25
BLAME = 0.5


@dataclass(frozen=True, eq=False)
class Doubts:
    """The unread slides that the model labels, the surest first."""

    rows: Integers
    chance: Doubles  # That a reading would make the label an error.
    own: Doubles  # That chance if readers never slipped.
    by_slip: Doubles  # How it grows with the share of readings that are wrong.
    positives: float  # For `missed`: how many of these slides readers would call positive.


def doubts_of(goal: Goal, known: Knowledge) -> Doubts:
    if known.predicted is None or known.probabilities is None:
        return Doubts(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0), 0)
    rows = np.flatnonzero((known.label == UNREAD) & (known.predicted != UNREAD))
    probabilities = known.probabilities.astype(float)
    logits = np.log(probabilities[rows] + 1e-12) + _offsets(known, probabilities)[rows]
    picked = max(0, 1 - least_batch(len(known.label)) / max(1, known.readings))
    truth = scipy.special.softmax((1 + SHARPENING * picked) * logits, axis=1)
    shift = truth @ _slips(known.scheme) - truth
    slip = max(BLAME * known.misreading, known.least_misreading)
    errors = goal.errors(known.scheme)[known.predicted[rows]]
    own, by_slip = (truth * errors).sum(axis=1), (shift * errors).sum(axis=1)
    positives = 0.0
    if goal.error == "missed":
        positives = float((1 - (truth + slip * shift)[:, negative_class(known.scheme)]).sum())
    chance = own + slip * by_slip
    order = np.argsort(chance, kind="stable")
    return Doubts(rows[order], chance[order], own[order], by_slip[order], positives)


def _slips(scheme: LabelScheme) -> Doubles:
    """[true class, reading]: its chance, given that it is wrong."""
    classes = np.arange(len(scheme.classes))
    gaps = abs(classes[:, None] - classes)
    wrong = (gaps > 0) * (FURTHER_SLIP if scheme.ordered else 1.0) ** gaps
    return np.asarray(wrong / wrong.sum(axis=1, keepdims=True))


def _offsets(known: Knowledge, probabilities: Doubles) -> Doubles:
    """What to add to each slide's logits, for how the model fared on its patient's read slides.

    Each patient has an offset to each class's logit, of variance τ². With r the sum of their read
    slides' residuals and i that of p(1 - p), one Newton step puts it at τ²r / (1 + τ²i). Two slides
    of a patient have residuals whose product is τ²i₁i₂ on average, which gives τ². It is 0 where
    patients explain nothing.
    """
    if known.patient is None:
        return np.zeros_like(probabilities)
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
    return np.asarray(variance * sums[:, 0] / (1 + variance * sums[:, 1]) / 2)[patient]
