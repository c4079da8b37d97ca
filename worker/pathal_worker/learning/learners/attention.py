"""The papers' learner: an attention network, with O2U and the curriculum to judge its slides."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from pathal.core.progress import Progress, part_of
from pathal_worker.learning.auto.describing import Scaler
from pathal_worker.learning.bags import Bags
from pathal_worker.learning.evidence import Evidence, gather_evidence
from pathal_worker.learning.learners.base import Learner, Lesson
from pathal_worker.learning.model import TrainedModel
from pathal_worker.learning.network import infer, infer_logits
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.seeding import torch_seeded
from pathal_worker.learning.selection import Selection
from pathal_worker.learning.spread import distances_among, gaps_to, kmeans_plus_plus
from pathal_worker.learning.state import Floats, Integers

# The lesser components are mostly noise, in which every slide is far from every other.
FIRST_COMPONENTS = 32


class NetworkGrader:
    """A network that is trained on `rows`. See `Grader`."""

    def __init__(self, lesson: Lesson, rows: Integers, progress: Progress) -> None:
        self._lesson, trainer = lesson, lesson.trainer
        self._objective, bags = trainer.objective, trainer.bags
        self._network = trainer.train(rows, "Training", progress)
        self._output = infer(self._network, bags, np.arange(len(bags)))
        self.model = TrainedModel(bags.projection, lesson.scheme, trainer.settings, self._network)
        self.predictions = self.model.from_output(self._output, bags)
        self.embedding = self._output.embedding.numpy()

    def evidence(self, *, with_o2u: bool, with_curriculum: bool) -> Evidence:
        return gather_evidence(
            self._lesson.trainer,
            self._network,
            self._output,
            self._lesson.state,
            part_of(self._lesson.progress, 0.6, 0.9),
            with_o2u=with_o2u,
            with_curriculum=with_curriculum,
        )

    def probabilities(self, rows: Integers) -> Tensor:
        return self._objective.probabilities(self._output.logits[rows])

    def residuals(self, rows: Integers) -> Floats:
        objective, logits = self._objective, self._output.logits[rows]
        return (objective.activate(logits) - objective.encode(objective.labels(logits))).numpy()

    @torch.no_grad()
    def with_dropout(self, rows: Integers, rng: np.random.Generator, n: int) -> Iterator[Tensor]:
        embedding = self._output.embedding[rows].to(self._network.device)
        with torch_seeded(rng):
            passes = [self._network.classify(embedding, dropout=True) for _ in range(n)]
        return (self._objective.probabilities(logits).cpu() for logits in passes)

    def retrained(self, on: Integers, rows: Integers, stage: str, progress: Progress) -> Tensor:
        trainer = self._lesson.trainer
        logits = infer_logits(trainer.train(on, stage, progress), trainer.bags, rows)
        return self._objective.probabilities(logits)


class AttentionLearner(Learner):
    evidence: Evidence

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        settings = lesson.trainer.settings
        informative, confident, noisy = settings.set_sizes(len(lesson.state.training_set))
        needs_all = lesson.explain or bool(confident or noisy)
        progress = part_of(lesson.progress, 0.2, 0.5)
        self.grader = grader = NetworkGrader(lesson, lesson.state.trained_on, progress)
        self.evidence = grader.evidence(
            with_o2u=settings.o2u and (needs_all or (settings.is_pathal and informative > 0)),
            with_curriculum=lesson.explain or (needs_all and settings.curriculum),
        )

    @staticmethod
    def queue_first(selection: Selection, count: int, bags: Bags, progress: Progress) -> None:
        """k-means++ on the encoder's features, away from the slides already read or queued."""
        state = selection.state
        features = bags.frozen(state.training_set, progress)
        outlines = features.outlines(np.arange(len(features)))[:, :FIRST_COMPONENTS]

        def rank(rows: Integers) -> Ranking:
            points, covered = outlines[rows], outlines[np.setdiff1d(state.covered, rows)]
            gaps = gaps_to(points, covered)
            return kmeans_plus_plus(gaps, distances_among(points), selection.rng)

        selection.queue(count, rank, with_pool=False)

    def points(self) -> Floats:
        embedding = self.grader.embedding
        return Scaler.fitted(embedding[self.lesson.state.training_set])(embedding)

    def explain(self) -> Evidence:
        return self.evidence

    def pseudo_label(self, selection: Selection, count: int) -> None:
        selection.pseudo_label(count, self.evidence)

    def flag(self, selection: Selection, count: int) -> None:
        selection.flag(count, self.evidence)
