"""The project's own learner: detectors and kernel models, which judge each label by the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from pathal.core.label_errors import LabelErrors
from pathal.core.progress import Progress, part_of
from pathal_worker.learning.auto import batch, sets
from pathal_worker.learning.auto.classifier import Classifier
from pathal_worker.learning.auto.describing import plain_points
from pathal_worker.learning.auto.judge import Judge
from pathal_worker.learning.bags import Bags, PackedBags
from pathal_worker.learning.engines import Schedule
from pathal_worker.learning.evidence import Evidence
from pathal_worker.learning.learners.attention import NetworkGrader
from pathal_worker.learning.learners.base import Learner, Lesson
from pathal_worker.learning.model import Predictions, TrainedModel
from pathal_worker.learning.network import DROPOUT
from pathal_worker.learning.ranking import Ranking
from pathal_worker.learning.selection import Selection
from pathal_worker.learning.state import Floats, Integers
from pathal_worker.learning.training import Trainer

# The network behind the loss traces and the cohort's map decides nothing, so its cost is bounded.
# It sees each slide's most attended patches: as many, within these limits, as fit in the total.
EXPLAINED_PATCHES = (8, 64)
EXPLAINED_TOTAL = 2**17
STEPS_AN_EPOCH = 40


class KernelGrader:
    """The judge's classifier. See `Grader`.

    Where there is a map, an opposed label's slide is graded and mapped without that label.
    """

    def __init__(self, lesson: Lesson, judge: Judge) -> None:
        self._judge, self._classifier = judge, judge.classifier()
        bags, settings = lesson.trainer.bags, lesson.trainer.settings
        self.model = TrainedModel(bags.projection, lesson.scheme, settings, None, self._classifier)
        probabilities = self._classifier.probabilities(judge.points, ordered=lesson.scheme.ordered)
        scores = list(judge.patches.scores) if judge.patches else None
        if judge.patches and scores and judge.patches_decide:
            # Detectors learn from every label, and would hide a missed focus from the reviewer.
            for at in judge.opposed.tolist():
                row = judge.rows[at]
                probabilities[row] = judge.expected[at]
                scores[row] = judge.patches.unseen_scores[at]
        self.predictions = self.model.from_classifier(probabilities, scores, bags)
        self.embedding = judge.joint_points

    def probabilities(self, rows: Integers) -> Tensor:
        return torch.from_numpy(self.predictions.probabilities[rows]).double()

    def residuals(self, rows: Integers) -> Floats:
        probabilities, label = self.predictions.probabilities[rows], self.predictions.label[rows]
        return np.asarray(probabilities - np.eye(probabilities.shape[1], dtype=np.float32)[label])

    def with_dropout(self, rows: Integers, rng: np.random.Generator, n: int) -> Iterator[Tensor]:
        views = [view[rows] for view in self._judge.points]
        for _ in range(n):
            kept = [own * (rng.random(own.shape) > DROPOUT) / (1 - DROPOUT) for own in views]
            yield self._by(self._classifier, kept)

    def retrained(self, on: Integers, rows: Integers, stage: str, progress: Progress) -> Tensor:
        progress(stage, 0)
        times = np.bincount(on, minlength=len(self.embedding))[self._judge.rows]
        return self._by(self._judge.classifier(times), [view[rows] for view in self._judge.points])

    def _by(self, classifier: Classifier, points: list[Floats]) -> Tensor:
        return torch.from_numpy(classifier.probabilities(points, ordered=self.model.scheme.ordered))


class KernelLearner(Learner):
    """With the finetune engine a network grades, and is trained on the labels that are trusted."""

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        state, trainer, progress = lesson.state, lesson.trainer, lesson.progress
        progress("Judging the labels", 0.2)
        features = lesson.features
        self._judge = judge = Judge(features, state, lesson.scheme, trainer.settings.seed)
        self.evidence, self.marks_help = None, judge.marks_help
        self.doubt, self.rival = np.full(len(features), np.nan), np.full(len(features), -1)
        self.doubt[judge.rows], self.rival[judge.rows] = judge.doubt, judge.rival
        if trainer.settings.engine == "frozen":
            self.grader = KernelGrader(lesson, judge)
        else:
            self.grader = NetworkGrader(lesson, judge.trusted_rows, part_of(progress, 0.2, 0.5))

    @staticmethod
    def queue_first(selection: Selection, count: int, bags: Bags, progress: Progress) -> None:
        """With no model, all slides count alike, which gives a typical and diverse batch."""
        state, rng = selection.state, selection.rng
        points = plain_points(bags.frozen(state.training_set, progress), state.training_set)

        def rank(rows: Integers) -> Ranking:
            covered = points[state.covered]
            return batch.rank_by_information(points[rows], np.ones(len(rows)), covered, count, rng)

        selection.queue(count, rank, with_pool=False)

    def label_errors(self) -> LabelErrors:
        return self._judge.errors()

    def points(self) -> Floats:
        return self._judge.joint_points

    def explain(self) -> Evidence:
        """Its own sets owe nothing to this. Where no network grades, one is trained for it."""
        if self.evidence is None:
            grader, trainer, progress = self.grader, self.lesson.trainer, self.lesson.progress
            if not isinstance(grader, NetworkGrader):
                bags = _most_attended(trainer.bags, grader.predictions)
                trainer = _BoundedTrainer(bags, trainer.target, trainer.objective, trainer.settings)
                lesson, rows = replace(self.lesson, trainer=trainer), self._judge.trusted_rows
                grader = NetworkGrader(lesson, rows, part_of(progress, 0.5, 0.6))
            evidence = grader.evidence(with_o2u=True, with_curriculum=True)
            # The slides that are shown as similar are those that raised the doubt.
            self.evidence = replace(evidence, embedding=self.points())
        return self.evidence

    def pseudo_label(self, selection: Selection, count: int) -> None:
        sets.pseudo_label(selection, count, self.grader.predictions)

    def flag(self, selection: Selection, count: int) -> None:
        assert self.doubt is not None
        sets.flag(selection, count, self.doubt)


class _BoundedTrainer(Trainer):
    def schedule(self, rows: Integers) -> Schedule:
        usual = super().schedule(rows)
        return replace(usual, batch_size=max(usual.batch_size, len(rows) // STEPS_AN_EPOCH))


def _most_attended(bags: PackedBags, predictions: Predictions) -> PackedBags:
    count = int(np.clip(EXPLAINED_TOTAL // len(bags), *EXPLAINED_PATCHES))
    if bags.lengths.max() <= count:
        return bags
    return bags.keeping([np.argsort(-own)[:count] for own in predictions.attention])
