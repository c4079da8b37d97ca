"""What a goal asks for, and what is known of a cohort on the way to it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal.core.patch_classes import NEGATIVE_NAMES

CONFIDENCE = 0.95
UNREAD = -1
BATCH_SHARE = 0.02
MIN_BATCH = 16

ErrorKind = Literal["any", "far", "missed"]
Integers = NDArray[np.int64]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Goal(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A final label is a person's, which is the reference and so no error, or the model's."""

    max_error: float = Field(
        ge=0.001,
        le=0.5,
        description="The largest share of errors: of all final labels or, for `missed`, of all "
        "positive slides. 0.02 is 2%.",
    )
    error: ErrorKind = Field(
        default="any",
        description="What counts: `any` difference from a reading, one of more than a grade "
        "(`far`), or a positive slide that is labelled negative (`missed`).",
    )

    def errors(self, scheme: LabelScheme) -> Flags:
        """[final label, reading]: whether that is an error. Refuses a kind that does not apply."""
        classes = np.arange(len(scheme.classes))
        if self.error == "missed":
            is_negative = classes == negative_class(scheme)
            return np.outer(is_negative, ~is_negative)
        if self.error == "far" and not (scheme.ordered and len(classes) > 2):
            raise PathalError("The error `far` needs three or more ordered grades. Use `any`.")
        return np.asarray(abs(classes[:, None] - classes) > (self.error == "far"))

    def share_of_errors(self, scheme: LabelScheme, final: Integers, reading: Integers) -> float:
        """What `max_error` limits, where every slide's reading is known."""
        counted = reading != negative_class(scheme) if self.error == "missed" else reading >= 0
        return float(self.errors(scheme)[final, reading].sum() / max(1, counted.sum()))

    def allowed(self, total: float) -> int:
        """How many errors may be among so many labels, or positive slides."""
        return math.floor(self.max_error * total + 1e-9)


def least_batch(total: int) -> int:
    """The first batch, and the smallest, for a cohort of this size."""
    return max(MIN_BATCH, round(BATCH_SHARE * total))


def negative_class(scheme: LabelScheme) -> int:
    """The lowest grade, or the class that is named as negative. Every other one is positive."""
    for index, name in enumerate(scheme.classes):
        if scheme.ordered or name.casefold() in NEGATIVE_NAMES:
            return index
    raise PathalError(
        "The error `missed` needs ordered grades, or a class named benign, negative or normal."
    )


@dataclass(frozen=True, eq=False)
class Knowledge:
    """A row for each slide that needs a final label. Classes are positions in `scheme`.

    Only the cost of a goal depends on the model's figures. The bound holds whatever they are.
    """

    scheme: LabelScheme
    label: Integers  # A person's, or UNREAD.
    # The latest model's, if there is one. A slide that is predicted as UNREAD has to be read.
    predicted: Integers | None = None
    probabilities: Doubles | None = None  # [slides, classes], read ones too. NaN if there are none.
    patient: Integers | None = None  # Any key.
    misreading: float = 0  # How often a reading is not the true class, as the model estimates it.
    disagreement: float = 0  # How often two blind readings of a slide differ, where that is known.

    @property
    def least_misreading(self) -> float:
        """Of two readings that differ, one at least is not the true class."""
        return self.disagreement / 2

    @property
    def readings(self) -> int:
        return int((self.label != UNREAD).sum())

    @property
    def unread(self) -> Integers:
        return np.flatnonzero(self.label == UNREAD)
