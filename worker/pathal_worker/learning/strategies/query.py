"""What a selector may know."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from pathal.core.progress import Progress
from pathal_worker.learning.learners.base import Learner
from pathal_worker.learning.state import Integers


@dataclass(frozen=True)
class Query:
    """`candidates` are rows of the cohort. They come shuffled, which breaks ties by the seed."""

    candidates: Integers
    count: int  # About this many will be picked.
    learner: Learner
    rng: np.random.Generator
    progress: Progress

    @property
    def covered(self) -> Integers:
        """The slides that are trained on, and those whose reading has been asked for already."""
        return np.setdiff1d(self.learner.lesson.state.covered, self.candidates)

    @property
    def probabilities(self) -> Tensor:
        """The candidates' class distributions."""
        return self.learner.grader.probabilities(self.candidates)
