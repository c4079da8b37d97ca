"""Where a learning curve comes up to the score with all labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.stats import sem, t

MATCH_TOLERANCE = 0.005
CONFIDENCE = 0.95

Scores = NDArray[np.float64]


class Match(BaseModel):
    """Shares of the training set. None lies beyond the curve's end."""

    fraction: float | None
    interval: tuple[float | None, float | None] | None
    """None with a single run."""


def match(fractions: Sequence[float], scores: Scores, full: Scores) -> Match:
    """`scores` is [runs, fractions], and `full` has each run's score with all labels.

    The interval inverts a paired t-test, as Fieller's does: its ends are where the upper and the
    lower edge of the band around the mean difference cross.
    """
    gaps = scores - full[:, None]
    mean = gaps.mean(axis=0)
    if len(gaps) < 2:
        return Match(fraction=crossing(fractions, mean), interval=None)
    margin = t.ppf((1 + CONFIDENCE) / 2, len(gaps) - 1) * sem(gaps, axis=0)
    ends = crossing(fractions, mean + margin), crossing(fractions, mean - margin)
    return Match(fraction=crossing(fractions, mean), interval=ends)


def crossing(fractions: Sequence[float], gaps: Scores) -> float | None:
    """Where the straight lines through `gaps` first rise to within the tolerance of 0."""
    above = gaps + MATCH_TOLERANCE + 1e-12
    if not (above >= 0).any():
        return None
    first = int((above >= 0).argmax())
    around = slice(max(0, first - 1), first + 1)
    return float(np.interp(0, above[around], fractions[around]))
