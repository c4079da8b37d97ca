"""A model's answers beside people's labels, and the yes-or-no questions that they imply."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from pathal.core.intervals import Doubles, Flags, Integers, numbered
from pathal.core.labels import LabelScheme, class_names
from pathal.core.patch_classes import NEGATIVE_NAMES


class Cut(NamedTuple):
    """A class against the others, or a grade and those above it against those below."""

    name: str
    truth: Flags
    predicted: Flags
    chance: Doubles | None


@dataclass(frozen=True, eq=False)
class Answers:
    """A row for each slide. Classes are places in the scheme."""

    scheme: LabelScheme
    truth: Integers
    predicted: Integers  # The model's label, which for grades need not be the likeliest.
    probabilities: Doubles | None  # [slides, classes]
    patient: Integers

    @classmethod
    def of(
        cls,
        scheme: LabelScheme,
        truth: ArrayLike,
        predicted: ArrayLike,
        probabilities: ArrayLike | None,
        patients: ArrayLike,
    ) -> Self:
        """`patients` are numbers or names. A slide with no patient needs one of its own."""
        labels = (np.asarray(each, dtype=np.int64) for each in (truth, predicted))
        chances = None if probabilities is None else np.asarray(probabilities, dtype=float)
        return cls(scheme, next(labels), next(labels), chances, numbered(patients))

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: Flags | Integers) -> Self:
        chances = None if self.probabilities is None else self.probabilities[rows]
        return self.of(
            self.scheme, self.truth[rows], self.predicted[rows], chances, self.patient[rows]
        )

    @property
    def patients(self) -> int:
        return int(self.patient.max(initial=-1)) + 1

    @cached_property
    def cuts(self) -> list[Cut]:
        """Of two classes, one that is plainly negative has none: it would mirror the other's."""
        names, places = class_names(self.scheme), np.arange(len(self.scheme.classes))
        if self.scheme.ordered:
            sides = {f"≥ {name}": places >= at for at, name in enumerate(names) if at}
        else:
            sides = {name: places == at for at, name in enumerate(names)}
            positive = [name for name in names if name.casefold() not in NEGATIVE_NAMES]
            if len(names) == 2 and positive:
                sides = {name: sides[name] for name in positive}
        return [
            Cut(name, side[self.truth], side[self.predicted], self._chance_of(side))
            for name, side in sides.items()
        ]

    def _chance_of(self, side: Flags) -> Doubles | None:
        if self.probabilities is None:
            return None
        return np.asarray(self.probabilities[:, side].sum(axis=1).clip(0, 1))
