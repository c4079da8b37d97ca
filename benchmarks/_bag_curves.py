"""`auto`'s learning curve on bags. It also runs on release 0.1, so it uses only what that has."""

import pickle
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pathal_worker.learning.bags import FeatureBags, PackedBags
from pathal_worker.learning.model import Predictions

# Only through these modules do the two versions have these under one name.
from pathal_worker.learning.round import (  # type: ignore[attr-defined]
    Decision,
    LabelScheme,
    RoundSettings,
    run_round,
)
from pathal_worker.learning.state import (  # type: ignore[attr-defined]
    CohortState,
    Integers,
    Standing,
)


@dataclass(frozen=True)
class Bagged:
    """The training slides come first."""

    library: np.ndarray  # [patches, width]
    drawn: list[Integers]  # Each slide's rows of the library.
    labels: str
    truth: Integers
    training: int
    patient: Integers
    patch_class: Integers  # Of each row of the library, or 0 for the background.
    gleason: dict[int, str]

    @property
    def scheme(self) -> LabelScheme:
        return LabelScheme.from_text(self.labels)

    @cached_property
    def bags(self) -> PackedBags:
        every = FeatureBags(len(self.drawn), lambda row: self.library[self.drawn[row]])
        return every.fitted(np.arange(self.training))


def curve(
    cohort: Bagged, budgets: Sequence[int], seed: int, **details: object
) -> Iterator[Predictions | None]:
    """The model's answers at each number of readings. `details` go into its `CohortState`."""
    rows = np.arange(len(cohort.truth))
    standing = np.where(rows < cohort.training, Standing.UNLABELLED, Standing.HELD_OUT)
    for number, size in enumerate([*np.diff([0, *budgets]).tolist(), 0]):
        target = np.where(standing == Standing.LABELLED, cohort.truth, -1)
        state = replace(CohortState(standing.copy(), target, cohort.patient), **details)  # type: ignore[arg-type]
        settings = RoundSettings(informative=size, confident=0, noisy=0, seed=100 * seed + number)
        result = run_round(cohort.bags, state, cohort.scheme, settings, explain=False)
        if number:
            yield result.predictions
        read = [row for row, own in result.decisions.items() if own == Decision.INFORMATIVE]
        standing[read] = Standing.LABELLED


if __name__ == "__main__":
    # The file is this benchmark's own. It is given back with the probabilities in it.
    exchange = Path(sys.argv[1])
    cohort, budgets, seed = pickle.loads(exchange.read_bytes())
    answers = [said and said.probabilities for said in curve(cohort, budgets, seed)]
    exchange.write_bytes(pickle.dumps(answers))
