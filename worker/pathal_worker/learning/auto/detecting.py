"""A detector for each finding, which scores every patch.

A detector does too well on the slides that it has learnt from. So patients are dealt into folds,
and a labelled slide is judged by the detectors that were learnt without its fold. The model keeps
their mean.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax

from pathal_worker.cores import on_all_cores, side_by_side
from pathal_worker.learning.auto.describing import Describer
from pathal_worker.learning.auto.summary import HIGH, correlations, summarise
from pathal_worker.learning.auto.witnesses import SEARCHES, Sample, Search, find
from pathal_worker.learning.bags import CHUNK_VALUES, PackedBags
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.state import CohortState, Flags, Floats, Integers

FOLDS = 5
MAX_SLIDES = 1024
SAMPLE_PATCHES = 2**16
TELLING_MARKS = 3  # Slides.
# The searches' evidence is divided by this. They share their slides, so it overstates their odds.
TEMPER = 4.0
SEPARATION = 3.0


@dataclass(frozen=True, eq=False)
class Detectors:
    """A patch's score for each finding is `Describer.softened` @ weights + biases."""

    weights: Floats  # [width, findings]
    biases: Floats

    def scores(self, describer: Describer, bags: PackedBags, rows: Integers) -> list[Floats]:
        """For each of `rows`, [patches, findings]."""

        def score(batch: Integers) -> list[Floats]:
            patches, lengths = bags.take(batch)
            scores = describer.softened(patches.float()).numpy() @ self.weights + self.biases
            return np.split(scores, lengths.cumsum())[:-1]

        parts = on_all_cores(score, bags.batches(rows, CHUNK_VALUES))
        return [scores for part in parts for scores in part]


def detect(
    describer: Describer,
    bags: PackedBags,
    state: CohortState,
    findings: Findings,
    rng: np.random.Generator,
) -> tuple[Detectors, list[Floats]]:
    """The detectors, and the scores of `state.read_by_people` by those that did not see them."""
    labelled = _classes_in_turn(state.read_by_people, state, rng)
    fold = _folds(state.patient[labelled], state.target[labelled])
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
        shows = self.findings.of_patch_classes
        marks &= ((has == 0) @ shows.T == 0)[:, None]  # The label rules some classes out.
        marked = (marks & ~marks[..., :1]).any(axis=1).sum(axis=0)[1:]
        if self.findings.may_hide_the_negative and (marked == 0).sum() == 1:
            # Readers point at every class but one, so that one is the negative.
            has[:, marked == 0] *= marked.sum() < TELLING_MARKS

        def learn_one(finding: int) -> tuple[Floats, Floats]:
            may = marks[..., shows[:, finding]].any(axis=2)
            signs = np.where(may, ~marks[..., 0], -1.0 * marks.any(axis=2))
            return _cross_fit(sample, has[:, finding], signs.astype(np.float32), self.fold)

        sample.means, sample.variances, sample.likeness  # noqa: B018 (once, and not on every core)
        learnt = zip(*side_by_side(learn_one, range(shows.shape[1])), strict=True)
        return list(map(Detectors, *(np.stack(each, axis=-1) for each in learnt)))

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
        softened = self.describer.softened(patches).numpy().reshape(*shape, -1)
        softened *= is_patch[..., None]
        return Sample(softened, is_patch, is_random, self.state.patient[self.rows]), marks


def _cross_fit(sample: Sample, has: Floats, marks: Floats, fold: Integers) -> tuple[Floats, Floats]:
    """One finding's weights and biases: a row without each fold, and then their mean.

    `has` is [slides]: 1, 0, or ½ for a slide that may have it, which is left out. `marks` is as for
    `find`. The searches are blended by their posterior odds, given how well each parts the slides
    that it has not seen. A fold that leaves no slide of one kind gets a detector that sees nothing.
    """
    weights = np.zeros((FOLDS + 1, sample.patches.shape[2]), np.float32)
    biases = np.zeros(FOLDS + 1, np.float32)
    seen = fold[:, None] != np.arange(FOLDS)
    with_it, without = (seen & (has == value)[:, None] for value in (1, 0))
    fitted = np.flatnonzero(with_it.any(axis=0) & without.any(axis=0))
    if not len(fitted):
        return weights, biases
    lacks = without[:, fitted]
    slides, columns = np.nonzero(~seen[:, fitted] & (has != 0.5)[:, None])
    is_patch = sample.is_patch[slides]

    def weights_and_merit(search: Search) -> tuple[Floats, float]:
        own = find(sample, with_it[:, fitted], lacks, marks, search)
        raw = sample.scored(own)
        mean, unit = _scale(sample, raw, with_it[:, fitted], lacks)
        scores = ((raw - mean[:, None]) / unit[:, None])[slides, columns]
        unseen = [each[kept, None] for each, kept in zip(scores, is_patch, strict=True)]
        return own / unit[:, None], search.prior + _evidence(unseen, has[slides]) / TEMPER

    found, merits = zip(*on_all_cores(weights_and_merit, SEARCHES.values()), strict=True)
    blend = np.tensordot(softmax(merits).astype(np.float32), found, 1)
    blend = np.vstack([blend, blend.mean(axis=0)])
    sides = np.column_stack([with_it[:, fitted], has == 1]), np.column_stack([lacks, has == 0])
    mean, deviation = _scale(sample, sample.scored(blend), *sides)
    at = [*fitted, FOLDS]
    weights[at], biases[at] = blend / deviation[:, None], -mean / deviation
    return weights, biases


def _scale(sample: Sample, raw: Floats, has: Flags, lacks: Flags) -> tuple[Floats, Floats]:
    """Each column's origin and unit: the mean and deviation of the patches without the finding.

    The unit is at least 1 / SEPARATION of the way to the mean witness. Where the two kinds lie far
    apart, HIGH then falls between them, and not so near the first that new tissue would pass it.
    """
    mean, deviation = sample.scale(raw, lacks)
    scores = (raw - mean[:, None]) / deviation[:, None]
    witnesses = ((scores > HIGH) & sample.is_patch[:, None] & has[..., None]).astype(np.float32)
    witnesses /= witnesses.sum(axis=2, keepdims=True) + 1
    reach = (witnesses * scores).sum(axis=(0, 2)) / (witnesses.sum(axis=(0, 2)) + 1e-6)
    return mean, deviation * np.maximum(1, reach / SEPARATION)


def _evidence(scores: list[Floats], has: Floats) -> float:
    """The log likelihood that a line through the slides' peaks gains over chance: −n/2 log(1 − r²).

    A correlation r below 0 gains nothing.
    """
    [r] = correlations(summarise(scores)[:, :1], has[:, None]) if scores else [0]
    return float(-len(has) / 2 * np.log(1 - np.clip(r, 0, 0.999) ** 2))


def _classes_in_turn(rows: Integers, state: CohortState, rng: np.random.Generator) -> Integers:
    """Shuffled so that any first few hold each class about equally. Marked slides come first."""
    rows = rng.permutation(rows)
    rows = rows[np.lexsort((~np.isin(rows, list(state.marks)), state.target[rows]))]
    labels = state.target[rows]
    turn = np.arange(len(rows)) - np.searchsorted(labels, labels)
    return np.asarray(rows[np.argsort(turn, kind="stable")])


def _folds(patient: Integers, labels: Integers) -> Integers:
    """Patients are dealt out class by class, so that no fold takes all of one from the others.

    A patient goes by their first slide. With too few patients, slides are dealt.
    """
    if len(np.unique(patient)) < FOLDS:
        patient = np.arange(len(patient))
    _, first, own = np.unique(patient, return_index=True, return_inverse=True)
    return np.asarray(np.lexsort((first, labels[first])).argsort()[own] % FOLDS)
