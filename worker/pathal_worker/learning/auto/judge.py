"""Judge every label by the others, then fit a classifier that trusts each as far as it should.

A slide is seen in one or more *views*: as a whole, and by what the detectors find in its patches.
Each view has its own kernel model. The calibrator weighs their answers on slides that they have not
seen, so the labels decide which view is believed.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pathal.core.intervals import numbered, totals_by
from pathal.core.label_errors import LabelErrors
from pathal.core.labels import LabelScheme
from pathal.core.round_settings import Standing
from pathal_worker.cores import side_by_side
from pathal_worker.learning.anonymity import landmarks
from pathal_worker.learning.auto.by_patient import Views, judge_patients
from pathal_worker.learning.auto.calibration import (
    calibrate,
    terms_of,
    ways_to_read,
)
from pathal_worker.learning.auto.classifier import Classifier
from pathal_worker.learning.auto.describing import SAMPLE_SLIDES, Scaler, described
from pathal_worker.learning.auto.error_rate import label_errors
from pathal_worker.learning.auto.label_fit import LabelFit
from pathal_worker.learning.auto.patch_view import PatchView
from pathal_worker.learning.auto.ridge import Expansion, Ridge, targets_for
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.state import CohortState, Doubles, Floats, Integers

LIKELY_WRONG = 0.5
MIN_WEIGHT = 0.02
MAX_LANDMARKS = 2000  # Over all views. Beyond them, a fit's cost for each label is constant.
# A patient's other labels count as if there were this many more that said nothing.
PATIENT_SHRINKAGE = 3
# With less of the say than this, and no marks, patches do not decide the label and get no map.
PATCHES_DECIDE = 0.2
# Marks are no longer asked for after this many marked slides, or labels that patches do not decide.
ENOUGH_SLIDES = 200


class Judge:
    """Its arrays have a row for each of `rows`, the slides that people have labelled.

    `points`, an array for each view, has one for every slide. Plain images have no `patches`.
    """

    def __init__(self, bags: PackedBags, state: CohortState, scheme: LabelScheme, seed: int):
        rng = stream(seed, "judge")
        self.rows = state.read_by_people
        self.labels = state.target[self.rows]
        self._ordered, class_count = scheme.ordered, len(scheme.classes)
        self._targets = targets_for(self.labels, class_count)

        training = state.training_set
        self._describer, views = described(bags, training)
        self._scalers = [Scaler.fitted(view[training]) for view in views]
        self.points = [scale(view) for scale, view in zip(self._scalers, views, strict=True)]
        unseen = [points[self.rows] for points in self.points]
        self.patches, self._tallied, self._findings = None, [], Findings(scheme)
        if self._describer.is_for_bags:
            self.patches = patches = PatchView(self._describer, bags, state, self._findings, rng)
            self._scalers.append(patches.scaler)
            self.points.append(patches.points)
            unseen.append(patches.unseen)
            self._tallied = [patches.tally(patches.unseen).astype(float)]
        drawn = rng.permutation(training)[:SAMPLE_SLIDES]
        count = min(len(self.rows), MAX_LANDMARKS // len(unseen))
        anchors = [landmarks(points[drawn], count, rng) for points in self.points]
        self._ridges = side_by_side(lambda own: Ridge(*own), zip(unseen, anchors, strict=True))

        left_out = [scores for _, scores in self._fitted(np.ones(len(self.rows)))]
        self._patient = numbered(state.patient[self.rows])
        hint = _among_others(self._targets, self._patient)
        ways = ways_to_read(self.labels, class_count, ordered=scheme.ordered)
        self._is_settled = is_settled = state.standing[self.rows] == Standing.REVIEWED
        ways[is_settled] = ways[is_settled, :, :1]
        scores = left_out + self._tallied
        self._fit = fit = LabelFit(scores, [hint], ways, ordered=scheme.ordered)
        seen = Views(unseen, anchors, self._ridges, self._tallied)
        self._judged = judge_patients(fit, seen, self._patient, is_settled)
        # Of each class: its own label unseen, and then with that taken into account.
        self.expected, self.belief = self._judged.expected, self._judged.belief
        say = fit.calibrator.say_of_views(fit.terms, len(scores), ordered=scheme.ordered)
        self._say = np.add.reduceat(say, range(len(left_out)))  # The tally's is the summary's.
        self._marked = int(np.isin(self.rows, list(state.marks)).sum())

    @property
    def patches_decide(self) -> bool:
        return self.patches is not None and bool(self._marked or self._say[-1] >= PATCHES_DECIDE)

    @property
    def marks_help(self) -> bool:
        if self.patches is None or self.patches.is_well_known:
            return False
        return (self._marked if self.patches_decide else len(self.rows)) < ENOUGH_SLIDES

    @cached_property
    def doubt(self) -> Doubles:
        """The probability that the label is wrong."""
        return np.asarray(1 - self.belief[np.arange(len(self.rows)), self.labels])

    @property
    def rival(self) -> Integers:
        """The likeliest class but the label."""
        is_label = np.arange(self.belief.shape[1]) == self.labels[:, None]
        return np.asarray(np.where(is_label, -1, self.belief).argmax(axis=1))

    @property
    def opposed(self) -> Integers:
        """Places in `rows`: labels that are likely wrong, or lack a finding that is likely there.

        A missed focus must show on the map even where readers so seldom err that it is not doubted.
        """
        has = self._findings.of_labels
        is_missed = (self.expected @ has - has[self.labels]).max(axis=1) > LIKELY_WRONG
        return np.flatnonzero((self.doubt > LIKELY_WRONG) | (is_missed & ~self._is_settled))

    def errors(self) -> LabelErrors:
        return label_errors(self._fit, self._judged, self._patient)

    @property
    def trusted_rows(self) -> Integers:
        """Those whose label is more likely right than wrong, and the best of every class."""
        by_doubt = np.argsort(self.doubt)
        best = by_doubt[np.unique(self.labels[by_doubt], return_index=True)[1]]
        return np.union1d(self.rows[self.doubt < LIKELY_WRONG], self.rows[best])

    @cached_property
    def joint_points(self) -> Floats:
        """The views side by side, each with its say in the grades as its share of a distance."""
        scaled = [own * say**0.5 for own, say in zip(self.points, self._say.tolist(), strict=True)]
        return np.hstack(scaled)

    def classifier(self, times: Integers | int = 1) -> Classifier:
        """Fitted again, with each label weighted by 1 − doubt, and counted `times` over."""
        weights = np.maximum(times * (1 - self.doubt), MIN_WEIGHT)
        fits = self._fitted(weights)
        summary, scores = fits[-1]
        if self.patches and self.patches.is_contradicted_by(summary(self.patches.points)):
            fits[-1] = replace(summary, coefficients=0 * summary.coefficients), 0 * scores
        # The readers' mistakes are not estimated again: a label has had a say in the weights of
        # its neighbours, which would make them seem rarer than they are.
        left_out = [own for _, own in fits] + self._tallied
        calibrator, _ = calibrate(
            *terms_of(left_out, ordered=self._ordered), self._judged.chances[..., None]
        )
        expansions = [expansion for expansion, _ in fits]
        whole = Classifier(self._describer, self._scalers, expansions, calibrator)
        if self.patches is None:
            return whole
        rating = replace(self.patches.rating, is_mapped=np.array([self.patches_decide]))
        return replace(
            whole, detectors=self.patches.detectors, tally=self.patches.tally, rating=rating
        )

    def _fitted(self, weights: Doubles) -> list[tuple[Expansion, Doubles]]:
        return side_by_side(lambda ridge: ridge.fit(self._targets, weights), self._ridges)


def _among_others(targets: Doubles, patient: Integers) -> Doubles:
    """How much commoner each class is among the other slides of a slide's patient."""
    centred, others = targets - targets.mean(axis=0), np.bincount(patient)[patient, None] - 1
    return np.asarray(
        (totals_by(patient, centred)[patient] - centred) / (others + PATIENT_SHRINKAGE)
    )
