"""What a strategy may know."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from pathal.core.progress import Progress
from pathal_worker.learning.evidence import Evidence
from pathal_worker.learning.network import Network, Output
from pathal_worker.learning.state import Integers
from pathal_worker.learning.training import Trainer


@dataclass(frozen=True)
class Query:
    """`candidates` and `labelled` are rows of the cohort, as are those of `output` and `evidence`.

    The candidates come shuffled, which breaks ties by the seed.
    """

    candidates: Integers
    labelled: Integers  # What `network` was trained on.
    covered: Integers  # Those, and the slides whose reading has been asked for already.
    trainer: Trainer
    network: Network
    output: Output
    evidence: Evidence
    rng: np.random.Generator
    progress: Progress

    @property
    def probabilities(self) -> Tensor:
        """The candidates' class distributions."""
        return self.trainer.objective.probabilities(self.output.logits[self.candidates])
