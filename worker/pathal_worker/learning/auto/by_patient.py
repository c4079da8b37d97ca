"""Labels that go wrong for a whole patient at once, as when a row of a clinical table is wrong.

Judged one by one, such labels vouch for each other. So once each slide has been judged, a second
step asks whether what the patient's labels agree on is itself right. Its error rate is fitted like
the first step's, and comes out near 0 where errors come by slide.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from pathal.core.intervals import totals_by
from pathal_worker.cores import side_by_side
from pathal_worker.learning.auto.calibration import ways_to_read
from pathal_worker.learning.auto.label_fit import LabelFit, posterior
from pathal_worker.learning.auto.ridge import Ridge, targets_for
from pathal_worker.learning.state import Doubles, Flags, Floats, Integers

MIN_PATIENTS = 8  # With fewer, an unusual patient cannot be told from a wrong one.
MIN_RECORDS = 20  # To fit a model that has one point for each patient.
# Above this kappa between two slides of a patient, the class is taken to be the patient's.
SHARED_CLASS = 0.5
VERDICT_DIFFERS = 0.1  # How often a reviewed slide's class is not its patient's.
FOLDS = 5
MIN_EXAMPLES = 10  # Of a class in other folds, for a label of it to count against its patient.
MIN_GAIN = 10  # In log likelihood, to believe that errors gather in patients with several classes.
# Scores weaker than this would take a patient's slides being alike in class for a shared error.
MIN_AUROC = 0.6
STEPS = 50


class Views(NamedTuple):
    """The labelled slides in each view. `tallies` are scores that have seen no slide's patient."""

    points: Sequence[Floats]
    landmarks: Sequence[Floats]
    ridges: Sequence[Ridge]
    tallies: Sequence[Doubles]

    def of_patients(self, patient: Integers, kept: Flags, targets: Doubles) -> list[Doubles]:
        """Each patient is one point, the mean of its slides, so leaving it out leaves them all."""
        sizes, ones = np.bincount(patient[kept])[:, None], np.ones(len(targets))

        def mean(values: Floats | Doubles) -> Doubles:
            return np.asarray(totals_by(patient[kept], values[kept]) / sizes)

        left_out = [
            Ridge(mean(points).astype(np.float32), landmarks[: len(targets)]).fit(targets, ones)[1]
            for points, landmarks in zip(self.points, self.landmarks, strict=True)
        ]
        return [*left_out, *map(mean, self.tallies)]

    def across(self, fold: Integers, targets: Doubles) -> list[Doubles]:
        return [*side_by_side(lambda own: own.across(targets, fold), self.ridges), *self.tallies]


class Judgement(NamedTuple):
    """The first three are [slides, classes]."""

    expected: Doubles  # The probability of each class, before this label is seen.
    chances: Doubles  # That of the slide's label, were this its class.
    belief: Doubles  # That of each class, given both.
    by_patient: Doubles  # For each slide, the chance that it is wrong along with its patient.
    by_others: LabelFit  # By models that saw nothing of the patient, if there are enough patients.
    has_records: bool = False  # Patients have one class, and `by_others` has a row for each.


def judge_patients(
    slides: LabelFit, views: Views, patient: Integers, is_settled: Flags
) -> Judgement:
    """`patient` is numbered from 0, with no gaps."""
    patients = patient.max() + 1
    if not MIN_PATIENTS <= patients < len(patient):
        return _by_slide(slides, slides)
    kappa = _kappa_within(patient, slides.belief.argmax(axis=1))
    if patients >= MIN_RECORDS and kappa > SHARED_CLASS:
        return _with_one_class(slides, views, patient, is_settled)
    return _with_several_classes(slides, views, patient, is_settled)


def _by_slide(slides: LabelFit, by_others: LabelFit) -> Judgement:
    never = np.zeros(len(slides.belief))
    return Judgement(slides.expected, slides.chances, slides.belief, never, by_others)


def _kappa_within(patient: Integers, classes: Integers) -> float:
    """Fleiss's: how far two slides of one patient have the same class, beyond chance."""
    counts = totals_by(patient, np.eye(classes.max() + 1)[classes])
    counts = counts[counts.sum(axis=1) > 1]
    sizes = counts.sum(axis=1)
    agreed = ((counts * (counts - 1)).sum(axis=1) / (sizes * (sizes - 1))).mean()
    by_chance = np.square(np.bincount(classes) / len(classes)).sum()
    return float((agreed - by_chance) / max(1 - by_chance, 1e-9))


def _with_one_class(
    slides: LabelFit, views: Views, patient: Integers, is_settled: Flags
) -> Judgement:
    """The first step's belief is now about the patient's *record*, which slides copy with slips.

    The record is judged as one label, on the mean of its slides, by the other patients alone.
    """
    class_count = slides.belief.shape[1]
    # A verdict says what the class is, and not what the record was, unless there is nothing else.
    record = totals_by(patient, slides.belief * np.where(is_settled, 1e-6, 1)[:, None]).argmax(1)
    follows = slides.belief.argmax(axis=1) == record[patient]
    is_open = totals_by(patient, ~is_settled) > 0
    follows |= (totals_by(patient, follows) == 0)[patient]

    ways = ways_to_read(record, class_count, ordered=slides.ordered)
    ways[~is_open] = ways[~is_open, :, :1]
    ruled = totals_by(patient, slides.belief * is_settled[:, None])
    ways *= (VERDICT_DIFFERS ** (ruled.max(axis=1, keepdims=True) - ruled))[..., None]
    scores = views.of_patients(patient, follows, targets_for(record, class_count))
    patients = LabelFit(scores, [], ways, ordered=slides.ordered)

    own = np.arange(len(patient)), record[patient]
    moved = np.where(is_settled, 0, slides.belief[own])
    belief = slides.belief.copy()
    belief[own] -= moved
    belief += moved[:, None] * patients.belief[patient]
    every = ways_to_read(np.arange(class_count), class_count, ordered=slides.ordered)
    chances = slides.chances @ (every @ patients.shares)
    return Judgement(
        expected=np.where(follows[:, None], patients.expected[patient], slides.expected),
        chances=np.where(is_settled[:, None], slides.chances, chances),
        belief=belief,
        by_patient=moved * (1 - patients.belief[patient, record[patient]]),
        by_others=patients,
        has_records=True,
    )


def _with_several_classes(
    slides: LabelFit, views: Views, patient: Integers, is_settled: Flags
) -> Judgement:
    """Folds of patients are judged by the other folds, to find those with every label wrong."""
    labels, class_count = slides.labels, slides.belief.shape[1]
    fold = patient % (FOLDS if patient.max() >= MIN_RECORDS else 2 * FOLDS)
    scores = views.across(fold, targets_for(labels, class_count))
    others = LabelFit(scores, [], slides.ways, ordered=slides.ordered)
    counts = totals_by(fold, np.eye(class_count)[labels])
    tells = (counts.sum(axis=0) - counts)[fold, labels] >= MIN_EXAMPLES
    found = others.auroc > MIN_AUROC and _wrong_patients(others, patient, tells & ~is_settled)
    if not found:
        return _by_slide(slides, others)
    is_wrong, slip = found
    # The first step took these patients' labels for slips.
    slip = min(slip, 1 - slides.shares[0])
    if_wrong = slides.ways[..., 1:] @ slides.mistakes
    chances = (1 - slip) * slides.ways[..., 0] + slip * if_wrong
    by_patient = np.where(is_settled, 0, is_wrong[patient])
    belief = (1 - by_patient[:, None]) * posterior(slides.expected, chances)
    belief += by_patient[:, None] * posterior(others.expected, if_wrong)
    expected = np.where(by_patient[:, None] > 0.5, others.expected, slides.expected)
    chances += by_patient[:, None] * (if_wrong - chances)
    return Judgement(expected, chances, belief, by_patient, others)


def _wrong_patients(
    fit: LabelFit, patient: Integers, counted: Flags
) -> tuple[Doubles, float] | None:
    """A mixture: a share of the patients have every label wrong, and the rest have slips.

    EM fits both rates. Gives each patient's chance and the rate of slips, or None unless that
    explains the labels clearly better than slips alone.
    """
    readings = fit.ways[..., 0], fit.ways[..., 1:] @ fit.mistakes
    right, wrong = (np.where(counted, (fit.expected * way).sum(1) + 1e-12, 1) for way in readings)
    all_wrong, share, slip = np.bincount(patient, np.log(wrong)), 0.1, 1 - fit.shares[0]
    apart = np.log((1 - slip) * right + slip * wrong).sum()
    for _ in range(STEPS):
        either = (1 - slip) * right + slip * wrong
        sound = np.bincount(patient, np.log(either))
        is_wrong = expit(all_wrong - sound + logit(share))
        together = np.logaddexp(np.log(share) + all_wrong, np.log1p(-share) + sound).sum()
        share = np.clip(is_wrong.mean(), 1e-6, 0.5)
        slip = np.average(slip * wrong / either, weights=1 - is_wrong[patient] + 1e-9)
    return (is_wrong, float(slip)) if together - apart > MIN_GAIN else None
