"""From a strategy's scores to an order of slides, with or without regard to patients."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathal.core.round_settings import PatientAware
from pathal_worker.learning.state import Integers

Scores = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Ranking:
    """A finite score for each candidate; higher is picked sooner.

    A strategy that spreads its batch also gives `after`, which takes each pick's position among
    the candidates and returns the new scores.
    """

    scores: Scores
    after: Callable[[int], Scores] | None = None


def picks(
    ranking: Ranking, patient: Integers, mode: PatientAware, rng: np.random.Generator
) -> Iterator[int]:
    """The candidates' positions, best first, worked out only as far as they are asked for.

    With patient awareness (Logan et al. 2022) each patient gives one slide before any gives
    another: `random` draws whose turn it is, and `ranked` gives it to the best slide's patient.
    """
    scores = ranking.scores
    patient = np.arange(len(scores)) if mode == "off" else patient
    unpicked = np.ones(len(scores), dtype=bool)
    while unpicked.any():
        has_turn = unpicked.copy()
        for drawn in rng.permutation(np.unique(patient[unpicked])):
            allowed = has_turn & (patient == drawn) if mode == "random" else has_turn
            best = int(np.where(allowed, scores, -np.inf).argmax())
            yield best
            unpicked[best] = False
            has_turn &= patient != patient[best]
            if ranking.after:
                scores = ranking.after(best)
