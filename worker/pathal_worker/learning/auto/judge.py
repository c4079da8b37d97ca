"""Judge every label by the others, then fit a classifier that trusts each as far as it should."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pathal.core.labels import LabelScheme
from pathal_worker.learning.auto.calibration import Calibrator, calibrate, terms_of, ways_to_read
from pathal_worker.learning.auto.describing import Describer, fit_describer
from pathal_worker.learning.auto.ridge import Doubles, Expansion, Ridge
from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.seeding import stream
from pathal_worker.learning.state import CohortState, Integers, Standing

LIKELY_WRONG = 0.5
MIN_WEIGHT = 0.02
# A patient's other labels count as if there were this many more that said nothing.
PATIENT_SHRINKAGE = 3


@dataclass(frozen=True, eq=False)
class Classifier:
    describer: Describer
    scores: Expansion
    calibrator: Calibrator

    def probabilities(self, bags: PackedBags, by_head: Doubles, *, ordered: bool) -> Doubles:
        """For bags, the geometric mean with the attention head's, which can learn where to look."""
        scores = self.scores(self.describer.points(bags)).astype(float)
        own = self.calibrator.probabilities(terms_of([scores], ordered=ordered)[0])
        if not self.describer.is_for_bags:
            return own
        joint = np.sqrt(own * (by_head + 1e-4))
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    def arrays(self) -> dict[str, NDArray[Any]]:
        parts = asdict(self).items()
        return {f"{part}/{name}": array for part, own in parts for name, array in own.items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]]) -> Self:
        parts: dict[str, dict[str, NDArray[Any]]] = {}
        for key, array in arrays.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = array
        return cls(
            Describer(**parts["describer"]),
            Expansion(**parts["scores"]),
            Calibrator(**parts["calibrator"]),
        )


class Judge:
    """Its arrays have a row for each of `rows`, the slides that people have labelled."""

    def __init__(self, bags: PackedBags, state: CohortState, scheme: LabelScheme, seed: int):
        rng = stream(seed, "judge")
        self.rows = state.read_by_people
        self.labels = state.target[self.rows]
        self.describer = fit_describer(bags, state.training_set, rng)
        self.points = self.describer.points(bags)  # Of the whole cohort.
        self._ordered, class_count = scheme.ordered, len(scheme.classes)
        self._ridge = Ridge(self.points[self.rows], rng)
        self._targets = np.eye(class_count)[self.labels] - 1 / class_count

        _, left_out = self._ridge.fit(self._targets, np.ones(len(self.rows)))
        hints = [left_out, _among_others(self._targets, state.patient[self.rows])]
        terms, start = terms_of(hints, ordered=scheme.ordered)
        ways = ways_to_read(self.labels, class_count, ordered=scheme.ordered)
        is_settled = state.standing[self.rows] == Standing.REVIEWED
        ways[is_settled] = ways[is_settled, :, :1]
        calibrator, self._chances = calibrate(terms, start, ways)
        self.expected = calibrator.probabilities(terms)  # Of each class, its own label unseen.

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

    def classifier(self) -> Classifier:
        scores, left_out = self._ridge.fit(self._targets, np.maximum(1 - self.doubt, MIN_WEIGHT))
        # The readers' mistakes are not estimated again: a label has had a say in the weights of
        # its neighbours, which would make them seem rarer than they are.
        terms, start = terms_of([left_out], ordered=self._ordered)
        calibrator, _ = calibrate(terms, start, self._chances[..., None])
        return Classifier(self.describer, scores, calibrator)


def _among_others(targets: Doubles, patient: Integers) -> Doubles:
    """How much commoner each class is among the other slides of a slide's patient."""
    centred = targets - targets.mean(axis=0)
    _, patient, counts = np.unique(patient, return_inverse=True, return_counts=True)
    totals = np.zeros((len(counts), targets.shape[1]))
    np.add.at(totals, patient, centred)
    return np.asarray((totals[patient] - centred) / (counts[patient, None] - 1 + PATIENT_SHRINKAGE))
