import math

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from pathal.core.intervals import MIN_PATIENTS, Doubles, student_95
from pathal.core.metrics import concordance


class Closeness(BaseModel):
    """Of two ways to measure one thing. A difference is the first less the second."""

    mean_difference: float
    low: float = Field(description="Bland and Altman's 95% limits of agreement.")
    high: float
    mean_absolute_difference: float
    concordance: float | None = Field(description="Lin's. Null if nothing varies.")


def closeness(first: Doubles, second: Doubles, patients: ArrayLike) -> Closeness | None:
    """None under five patients.

    The limits are a prediction interval for a further difference, in which a patient counts once.
    With many patients that is the mean ± 1.96 SD, which with few would be too narrow.
    """
    if (count := len(np.unique(patients))) < MIN_PATIENTS:
        return None
    differences = first - second
    mean = differences.mean()
    reach = student_95(count) * differences.std() * math.sqrt((count + 1) / (count - 1))
    lins = concordance(np.column_stack([first, second]), patients)
    return Closeness(
        mean_difference=mean,
        low=mean - reach,
        high=mean + reach,
        mean_absolute_difference=np.abs(differences).mean(),
        concordance=lins and lins.value,
    )
