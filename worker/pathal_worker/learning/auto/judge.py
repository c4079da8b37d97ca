"""Judge every label by the others, then fit a classifier that trusts each as far as it should.

A slide is seen in one or more *views*: as a whole, and by what the detectors find in its patches.
Each view has its own kernel model. The calibrator weighs their answers on slides that they have not
seen, so the labels decide which view is believed.
"""

from functools import cached_property

import numpy as np

from pathal.core.labels import LabelScheme
from pathal.core.round_settings import Standing
from pathal_worker.learning.anonymity import landmarks
from pathal_worker.learning.auto.calibration import (
    calibrate,
    terms_of,
    ways_to_read,
)
from pathal_worker.learning.auto.classifier import Classifier
from pathal_worker.learning.auto.describing import SAMPLE_SLIDES, Scaler, fit_describer
from pathal_worker.learning.auto.detecting import detect, summarise
from pathal_worker.learning.auto.ridge import Doubles, Ridge
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.state import CohortState, Floats, Integers

LIKELY_WRONG = 0.5
MIN_WEIGHT = 0.02
MAX_LANDMARKS = 2000  # Over all views. Beyond them, a fit's cost for each label is constant.
# A patient's other labels count as if there were this many more that said nothing.
PATIENT_SHRINKAGE = 3
SUMMARY_SLACK = 1.0  # In a summary, length says as much as direction.


class Judge:
    """Its arrays have a row for each of `rows`, the slides that people have labelled.

    `points`, an array for each view, and `patch_scores` have one for every slide.
    """

    def __init__(self, bags: PackedBags, state: CohortState, scheme: LabelScheme, seed: int):
        rng = stream(seed, "judge")
        self.rows = state.read_by_people
        self.labels = state.target[self.rows]
        self._ordered, class_count = scheme.ordered, len(scheme.classes)
        self._targets = np.eye(class_count)[self.labels] - 1 / class_count

        self._describer = fit_describer(bags, state.training_set, rng)
        views, training = self._describer.describe(bags), state.training_set
        self._scalers = [Scaler.fitted(view[training]) for view in views]
        self._detectors = self.patch_scores = None
        unseen = [view[self.rows] for view in views]
        if self._describer.is_for_bags:
            self._detectors, scores = detect(self._describer, bags, state, Findings(scheme), rng)
            self.patch_scores = self._detectors.scores(self._describer, bags, np.arange(len(bags)))
            unseen.append(summarise(scores))
            views.append(summarise(self.patch_scores))
            self._scalers.append(Scaler.fitted(views[-1][training], SUMMARY_SLACK))
        self.points = [scale(view) for scale, view in zip(self._scalers, views, strict=True)]
        drawn = rng.permutation(training)[:SAMPLE_SLIDES]
        count = min(len(self.rows), MAX_LANDMARKS // len(views))
        self._ridges = [
            Ridge(scale(view), landmarks(points[drawn], count, rng))
            for scale, view, points in zip(self._scalers, unseen, self.points, strict=True)
        ]

        left_out = [ridge.fit(self._targets, np.ones(len(self.rows)))[1] for ridge in self._ridges]
        hint = _among_others(self._targets, state.patient[self.rows])
        terms, start = terms_of(left_out, [hint], ordered=scheme.ordered)
        ways = ways_to_read(self.labels, class_count, ordered=scheme.ordered)
        is_settled = state.standing[self.rows] == Standing.REVIEWED
        ways[is_settled] = ways[is_settled, :, :1]
        calibrator, self._chances = calibrate(terms, start, ways)
        self.expected = calibrator.probabilities(terms)  # Of each class, its own label unseen.
        self._say = calibrator.say_of_views(terms, len(left_out), ordered=scheme.ordered)

    @cached_property
    def belief(self) -> Doubles:
        """The probability of each class, with the slide's own label taken into account."""
        joint = self.expected * self._chances + 1e-300
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    @cached_property
    def doubt(self) -> Doubles:
        """The probability that the label is wrong."""
        return np.asarray(1 - self.belief[np.arange(len(self.rows)), self.labels])

    @property
    def trusted_rows(self) -> Integers:
        """Those whose label is more likely right than wrong, and the best of every class."""
        by_doubt = np.argsort(self.doubt)
        best = by_doubt[np.unique(self.labels[by_doubt], return_index=True)[1]]
        return np.union1d(self.rows[self.doubt < LIKELY_WRONG], self.rows[best])

    @property
    def marks_help(self) -> bool:
        return self._detectors is not None

    @cached_property
    def joint_points(self) -> Floats:
        """The views side by side, each with its say in the grades as its share of a distance."""
        scaled = [own * say**0.5 for own, say in zip(self.points, self._say.tolist(), strict=True)]
        return np.hstack(scaled)

    def classifier(self, times: Integers | int = 1) -> Classifier:
        """`times` is how often each label counts."""
        weights = np.maximum(times * (1 - self.doubt), MIN_WEIGHT)
        fits = [ridge.fit(self._targets, weights) for ridge in self._ridges]
        # The readers' mistakes are not estimated again: a label has had a say in the weights of
        # its neighbours, which would make them seem rarer than they are.
        terms, start = terms_of([left_out for _, left_out in fits], ordered=self._ordered)
        calibrator, _ = calibrate(terms, start, self._chances[..., None])
        expansions = [expansion for expansion, _ in fits]
        return Classifier(self._describer, self._detectors, self._scalers, expansions, calibrator)


def _among_others(targets: Doubles, patient: Integers) -> Doubles:
    """How much commoner each class is among the other slides of a slide's patient."""
    centred = targets - targets.mean(axis=0)
    _, patient, counts = np.unique(patient, return_inverse=True, return_counts=True)
    totals = np.zeros((len(counts), targets.shape[1]))
    np.add.at(totals, patient, centred)
    return np.asarray((totals[patient] - centred) / (counts[patient, None] - 1 + PATIENT_SHRINKAGE))
