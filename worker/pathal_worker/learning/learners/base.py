"""What a round, and its selector, may ask of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from torch import Tensor

from pathal.core.label_errors import LabelErrors
from pathal.core.labels import LabelScheme
from pathal.core.progress import Progress
from pathal_worker.learning.bags import Bags, PackedBags
from pathal_worker.learning.evidence import Evidence
from pathal_worker.learning.model import Predictions, TrainedModel
from pathal_worker.learning.selection import Selection
from pathal_worker.learning.state import CohortState, Doubles, Floats, Integers
from pathal_worker.learning.training import Trainer


@dataclass(frozen=True)
class Lesson:
    """What a learner is given. Without `explain`, it gathers only the evidence that is used."""

    trainer: Trainer
    state: CohortState
    scheme: LabelScheme
    progress: Progress
    explain: bool

    @cached_property
    def features(self) -> PackedBags:
        """The encoder's, whatever the engine."""
        return self.trainer.bags.frozen(self.state.training_set)


class Grader(Protocol):
    """A round's trained model. Rows are the cohort's, and a distribution is [rows, classes]."""

    model: TrainedModel
    predictions: Predictions
    embedding: Floats  # What its last step sees of each slide.

    def probabilities(self, rows: Integers) -> Tensor: ...

    def residuals(self, rows: Integers) -> Floats:
        """Its outputs less those that its own answers would call for."""

    def with_dropout(self, rows: Integers, rng: np.random.Generator, n: int) -> Iterator[Tensor]:
        """`n` distributions, each from the embedding with a random part of it left out."""

    def retrained(self, on: Integers, rows: Integers, stage: str, progress: Progress) -> Tensor:
        """The distribution by a model trained on the labels of `on`, where rows may repeat."""


class Learner(ABC):
    """Making one trains it."""

    grader: Grader
    evidence: Evidence | None  # All that the round is to report, once `explain` has run.
    doubt: Doubles | None = None  # The chance that a person's label is wrong, or NaN.
    rival: Integers | None = None  # The likeliest class but that label, or -1.
    marks_help: bool = False

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson

    @staticmethod
    @abstractmethod
    def queue_first(selection: Selection, count: int, bags: Bags, progress: Progress) -> None:
        """Pick a batch while there are too few labels to train on."""

    def label_errors(self) -> LabelErrors | None:
        """From a learner that has a doubt."""
        return None

    @abstractmethod
    def points(self) -> Floats:
        """A point for each slide, on the scale of `ridge.similarity`."""

    @abstractmethod
    def explain(self) -> Evidence:
        """O2U and the curriculum. They are run once."""

    @abstractmethod
    def pseudo_label(self, selection: Selection, count: int) -> None: ...

    @abstractmethod
    def flag(self, selection: Selection, count: int) -> None: ...
