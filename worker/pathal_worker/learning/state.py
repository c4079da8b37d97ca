"""Where each slide of a cohort stands when a round starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pathal.core.round_settings import Standing

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]

TRAINED_ON = (Standing.LABELLED, Standing.REVIEWED, Standing.PSEUDO_LABELLED, Standing.RETURNED)


@dataclass(frozen=True)
class CohortState:
    """One entry a slide. `target` is the class to train on, or -1. `patient` is any integer key.

    A reading may say more than its class. By row: `gleason` has scores such as "3+4", and `marks`
    has [patches, patch classes], true for each class of `Findings` that a marked patch may be. Only
    those of slides with a person's label to train on are used.
    """

    standing: Integers
    target: Integers
    patient: Integers
    gleason: Mapping[int, str] = field(default_factory=dict)
    marks: Mapping[int, Flags] = field(default_factory=dict)

    def without_pseudo_labels(self) -> Self:
        """A slide that came back from the pool with one has then nothing to train on."""
        standing = self.standing.copy()
        standing[self.rows(Standing.PSEUDO_LABELLED)] = Standing.UNLABELLED
        standing[self.rows(Standing.RETURNED)] = Standing.WAITING
        target = np.where(standing == self.standing, self.target, -1)
        return replace(self, standing=standing, target=target)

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
