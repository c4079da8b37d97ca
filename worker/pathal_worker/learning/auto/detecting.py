"""A detector for each finding, and what their scores say of a slide.

A detector does too well on the slides that it has learnt from. So patients are dealt into folds,
and a labelled slide is judged by the detectors that were learnt without its fold. The model keeps
their mean.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.special import expit, logsumexp, softmax

from pathal_worker.cores import on_all_cores
from pathal_worker.learning.auto.describing import Describer
from pathal_worker.learning.auto.witnesses import OWN_MEAN, SHARPNESS, Sample, search
from pathal_worker.learning.bags import CHUNK_VALUES, PackedBags
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.state import CohortState, Flags, Floats, Integers

FOLDS = 5
MAX_SLIDES = 1024
SAMPLE_PATCHES = 2**16
# A start's say grows e-fold with each such step in its t statistic.
START_TEMPERATURE = 0.5
HIGH = 2.0
SHARE_WEIGHT = 4.0  # Gives a share about the range of a score.


@dataclass(frozen=True, eq=False)
class Detectors:
    """A patch's score for each finding is its direction @ weights + biases. See `witnesses`."""

    weights: Floats  # [width, findings]
    biases: Floats
    thresholds: Floats

    def scores(self, describer: Describer, bags: PackedBags, rows: Integers) -> list[Floats]:
        """For each of `rows`, [patches, findings]."""

        def score(batch: Integers) -> list[Floats]:
            patches, lengths = bags.take(batch)
            scores = describer.directions(patches.float()).numpy() @ self.weights + self.biases
            return np.split(scores, lengths.cumsum())[:-1]

        parts = on_all_cores(score, bags.batches(rows, CHUNK_VALUES))
        return [scores for part in parts for scores in part]

    @classmethod
    def scaled(cls, weights: Floats, sample: Sample, lacks: Flags) -> Self:
        mean, deviation, threshold = sample.scale(sample.directions @ weights, lacks)
        return cls(weights / deviation, -mean / deviation, (threshold - mean) / deviation)

    def witnesses(self, scores: Floats) -> Floats:
        """The degree to which each of these scores makes its patch a witness."""
        return np.asarray(expit(SHARPNESS * (scores - self.thresholds)))


def summarise(scores: list[Floats]) -> Floats:
    """[slides, 3 × findings], from each slide's [patches, findings].

    As in learning, part of the slide's mean is taken from its scores, so that a new stain moves
    them less. Each finding then has their soft maximum, log mean exp, which says whether it is
    there; the root of the share that is high, which says how much of it; and their mean.
    """
    lengths = np.array([len(own) for own in scores])
    every = np.concatenate([own - OWN_MEAN * own.mean(axis=0) for own in scores]).astype(float)
    starts = lengths.cumsum() - lengths
    terms = np.exp(every.clip(-50, 50)), expit(SHARPNESS * (every - HIGH)), every
    peak, share, mean = (np.add.reduceat(each, starts) / lengths[:, None] for each in terms)
    return np.hstack([np.log(peak), SHARE_WEIGHT * np.sqrt(share), mean]).astype(np.float32)


def detect(
    describer: Describer,
    bags: PackedBags,
    state: CohortState,
    findings: Findings,
    rng: np.random.Generator,
) -> tuple[Detectors, list[Floats]]:
    """The detectors, and the scores of `state.read_by_people` by those that did not see them."""
    labelled = _classes_in_turn(state.read_by_people, state, rng)
    fold = _folds(state.patient[labelled])
    lessons = _Lessons(describer, bags, state, findings, labelled[:MAX_SLIDES], fold[:MAX_SLIDES])

    def scored(by_fold: list[Detectors]) -> dict[int, Floats]:
        scores: dict[int, Floats] = {}
        for number, own in enumerate(by_fold):
            rows = labelled[fold == number]
            scores.update(zip(rows.tolist(), own.scores(describer, bags, rows), strict=True))
        return scores

    *by_fold, detectors = lessons.learn(rng)
    if bags.lengths[lessons.rows].max() > lessons.places:
        # Long bags were only sampled. Now the patches that matter can be picked.
        *by_fold, detectors = lessons.learn(rng, scored(by_fold))
    scores = scored(by_fold)
    return detectors, [scores[row] for row in state.read_by_people.tolist()]


@dataclass(frozen=True)
class _Lessons:
    """The labelled slides that the detectors learn from."""

    describer: Describer
    bags: PackedBags
    state: CohortState
    findings: Findings
    rows: Integers
    fold: Integers

    @property
    def places(self) -> int:
        return min(SAMPLE_PATCHES // len(self.rows), int(self.bags.lengths[self.rows].max()))

    def learn(
        self, rng: np.random.Generator, scores: dict[int, Floats] | None = None
    ) -> list[Detectors]:
        """Those without each fold, and then their mean. `scores` guide the choice of patches."""
        sample, marks = self._sample(rng, scores)
        has = self.findings.of_slides(self.state, self.rows)
        shows = self.findings.of_patch_classes.T

        def learn_one(finding: int) -> Detectors:
            may = marks[..., shows[finding]].any(axis=2)
            pointed = (has[:, [finding]] > 0) & ~marks[..., 0]
            signs = np.where(may, pointed, -1.0 * marks.any(axis=2))
            return _cross_fit(sample, has[:, finding], signs.astype(np.float32), self.fold)

        sample.precision, sample.likeness  # noqa: B018 (once, and not on every core)
        learnt = list(on_all_cores(learn_one, range(len(shows))))
        arrays = zip(*((own.weights.T, own.biases, own.thresholds) for own in learnt), strict=True)
        return list(map(Detectors, *(np.stack(each, axis=-1) for each in arrays)))

    def _sample(
        self, rng: np.random.Generator, scores: dict[int, Floats] | None
    ) -> tuple[Sample, Flags]:
        """Whole bags if they fit. Of a longer one, up to half are marked or score best."""
        shape = len(self.rows), self.places
        positions, is_patch, is_random = (np.zeros(shape, kind) for kind in (int, bool, bool))
        marks = np.zeros((*shape, len(self.findings.patch_classes)), bool)
        for at, row in enumerate(self.rows.tolist()):
            order, own_marks = rng.permutation(self.bags.lengths[row]), self.state.marks.get(row)
            picked = 0
            if len(order) > self.places:
                merit = scores[row].max(axis=1) if scores else np.full(len(order), -np.inf)
                if own_marks is not None:
                    merit = np.where(own_marks.any(axis=1), np.inf, merit)
                picked = min(self.places // 2, int((merit > -np.inf).sum()))
                best = order[np.argsort(-merit[order], kind="stable")[:picked]]
                order = np.concatenate([best, order[~np.isin(order, best)]])[: self.places]
            positions[at, : len(order)] = self.bags.starts[row] + order
            is_patch[at, : len(order)] = is_random[at, picked : len(order)] = True
            if own_marks is not None:
                marks[at, : len(order)] = own_marks[order]
        patches = self.bags.patches[torch.from_numpy(positions.ravel())].float()
        directions = self.describer.directions(patches).numpy().reshape(*shape, -1)
        directions *= is_patch[..., None]
        return Sample(directions, is_patch, is_random, self.state.patient[self.rows]), marks


def _cross_fit(sample: Sample, has: Floats, marks: Floats, fold: Integers) -> Detectors:
    """One finding's detectors, as columns: one without each fold, and then their mean.

    The starts are blended by how well each, out of fold, parts the slides with the finding from
    those without. A fold that leaves no slide of either kind gets a detector that sees nothing.
    """
    weights = np.zeros((sample.directions.shape[2], FOLDS + 1), np.float32)
    biases, thresholds = (np.full(FOLDS + 1, value, np.float32) for value in (0, np.inf))
    seen = fold[:, None] != np.arange(FOLDS)
    with_it, without = (seen & (has == value)[:, None] for value in (1, 0))
    fitted = np.flatnonzero(with_it.any(axis=0) & without.any(axis=0))
    if not len(fitted):
        return Detectors(weights, biases, thresholds)
    lacks = without[:, fitted]
    starts = search(sample, with_it[:, fitted], lacks, marks)

    def separation(start: Floats) -> float:
        scores = sample.excess(sample.centred @ start, lacks)
        peaks = logsumexp(scores, axis=1) - np.log(sample.is_patch.sum(axis=1, keepdims=True))
        slides, columns = np.nonzero(~seen[:, fitted] & (has != 0.5)[:, None])
        return _t_statistic(peaks[slides, columns], has[slides] == 1)

    say = softmax(np.array([separation(start) for start in starts]) / START_TEMPERATURE)
    scaled = [Detectors.scaled(start, sample, lacks).weights for start in starts]
    blend = np.tensordot(say.astype(np.float32), scaled, 1)
    columns = np.column_stack([blend, blend.mean(axis=1)])
    found = Detectors.scaled(columns, sample, np.column_stack([lacks, has == 0]))
    at = [*fitted, FOLDS]
    weights[:, at], biases[at], thresholds[at] = found.weights, found.biases, found.thresholds
    return Detectors(weights, biases, thresholds)


def _t_statistic(values: Floats, is_high: Flags) -> float:
    """The values' correlation with `is_high`, in standard errors of a correlation of 0."""
    centred, signs = values - values.mean(), is_high - is_high.mean()
    lengths = np.linalg.norm(centred) * np.linalg.norm(signs) + 1e-12
    return float(centred @ signs / lengths * np.sqrt(len(values)))


def _classes_in_turn(rows: Integers, state: CohortState, rng: np.random.Generator) -> Integers:
    """Shuffled so that any first few hold each class about equally. Marked slides come first."""
    rows = rng.permutation(rows)
    rows = rows[np.lexsort((~np.isin(rows, list(state.marks)), state.target[rows]))]
    labels = state.target[rows]
    turn = np.arange(len(rows)) - np.searchsorted(labels, labels)
    return np.asarray(rows[np.argsort(turn, kind="stable")])


def _folds(patient: Integers) -> Integers:
    """Patients are dealt out in the order of their first slides; or slides, if they are too few."""
    _, first, own = np.unique(patient, return_index=True, return_inverse=True)
    order = first.argsort().argsort()[own] if len(first) >= FOLDS else np.arange(len(patient))
    return np.asarray(order % FOLDS)
