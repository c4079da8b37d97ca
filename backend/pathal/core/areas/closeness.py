import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field


class Closeness(BaseModel):
    """Of two ways to measure one thing. A difference is the first less the second."""

    mean_difference: float
    low: float = Field(description="Bland and Altman's 95% limits of agreement.")
    high: float
    mean_absolute_difference: float
    concordance: float | None = Field(description="Lin's. Null if nothing varies.")


def closeness(first: NDArray[np.float64], second: NDArray[np.float64]) -> Closeness | None:
    """None under five pairs."""
    if len(first) < 5:
        return None
    differences = first - second
    mean, reach = differences.mean(), 1.96 * differences.std(ddof=1)
    if_unrelated = first.var() + second.var() + mean**2
    return Closeness(
        mean_difference=mean,
        low=mean - reach,
        high=mean + reach,
        mean_absolute_difference=np.abs(differences).mean(),
        concordance=1 - np.mean(differences**2) / if_unrelated if if_unrelated else None,
    )
