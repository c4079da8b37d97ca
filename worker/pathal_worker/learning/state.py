"""Where each slide of a cohort stands when a round starts."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]


class Standing(IntEnum):
    UNLABELLED = 0
    LABELLED = 1  # A person's label: trained on, and may be flagged.
    REVIEWED = 2  # A verdict: trained on, and never flagged.
    PSEUDO_LABELLED = 3  # Trained on, and can be queued once nothing is unlabelled.
    POOLED = 4  # Flagged: not trained on, and ranked along with the unlabelled slides.
    RETURNED = 5  # Back from the pool with a pseudo-label: trained on, never flagged or queued.
    WAITING = 6  # Queued or disputed: in the training set, but neither trained on nor selected.
    HELD_OUT = 7  # Only predicted.


TRAINED_ON = (Standing.LABELLED, Standing.REVIEWED, Standing.PSEUDO_LABELLED, Standing.RETURNED)


@dataclass(frozen=True)
class CohortState:
    """One entry a slide. `target` is the class to train on, or -1. `patient` is any integer key."""

    standing: Integers
    target: Integers
    patient: Integers

    def rows(self, *standings: Standing) -> Integers:
        return np.flatnonzero(np.isin(self.standing, standings))

    @property
    def trained_on(self) -> Integers:
        return self.rows(*TRAINED_ON)

    @property
    def read_by_people(self) -> Integers:
        return self.rows(Standing.LABELLED, Standing.REVIEWED)

    @property
    def covered(self) -> Integers:
        """Slides that are trained on or soon will be, which a diverse batch keeps away from."""
        return self.rows(*TRAINED_ON, Standing.WAITING)

    @property
    def training_set(self) -> Integers:
        """The papers' T: every slide that is not held out, labelled or not."""
        return np.flatnonzero(self.standing != Standing.HELD_OUT)
