"""One cohort with one level of noise: the simulator's learning curves over folds and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from pathal.core import metrics
from pathal.core.progress import no_progress
from pathal.core.round_settings import RoundSettings
from pathal_worker.learning import curriculum
from pathal_worker.learning.seeding import draw_seed, stream
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.folds import make_folds
from pathal_worker.simulation.matching import Scores
from pathal_worker.simulation.plan import sized_for
from pathal_worker.simulation.reader import reader_labels
from pathal_worker.simulation.records import Step
from pathal_worker.simulation.replay import Fold, replay

# Short steps at first, where a curve is steep.
BUDGETS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6)

METHODS = {
    "auto": RoundSettings(),
    "auto's learner, random picks": RoundSettings(strategy="random", learner="kernel"),
    "pathal": RoundSettings(strategy="pathal"),
    "random": RoundSettings(strategy="random"),
}


def batches_of(fold: Fold, budgets: Sequence[float]) -> list[int]:
    read = [round(share * len(fold.training_rows)) for share in budgets]
    return [int(size) for size in np.diff([0, *read])]


@dataclass(frozen=True)
class Case:
    """Each seed draws its own folds, its own reader's mistakes and its own training."""

    cohort: LabelledCohort
    noise: float
    seeds: Sequence[int]
    cache: Path

    @cached_property
    def runs(self) -> list[tuple[Fold, int]]:
        cohort, truth, scheme, runs = self.cohort, self.cohort.truth, self.cohort.scheme, []
        for seed in self.seeds:
            answers = reader_labels(truth, scheme, self.noise, "uniform", stream(seed, "reader"))
            folds = make_folds(cohort.entries, truth, cohort.duplicates, seed=seed)
            for number, test in enumerate(folds.test_rows):
                fold = Fold.of(cohort, answers, test, RoundSettings())
                runs.append((fold, draw_seed(stream(seed, f"fold {number} repeat 0"))))
        return runs

    def steps(self, method: str, rounds: int, cache: Path | None = None) -> list[list[Step]]:
        """Each run's rounds, to one of BUDGETS. With none, the one that trains on every label."""
        played = []
        for fold, seed in self.runs:
            settings = METHODS[method].model_copy(update={"seed": seed})
            sizes = [*batches_of(fold, BUDGETS[:rounds]), 0]
            each = [sized_for(settings, size) for size in sizes]
            # The cohort's map decides nothing, and would take half of the time.
            with patch.object(curriculum, "draw_map", lambda points, _: points[:, :2]):
                steps = replay(fold, each, cache or self.cache, no_progress, all_read=not rounds)
            played.append(steps)
        return played

    def curves(self, method: str, rounds: int, cache: Path | None = None) -> Scores:
        """[runs, rounds]"""
        runs = self.steps(method, rounds, cache)
        return self.scores([[step.confusion for step in run[1:] or run] for run in runs])

    def scores(self, confusions: Sequence[Any]) -> Scores:
        stacked, scheme = np.array(confusions), self.cohort.scheme
        each = [
            metrics.score_of(one, scheme) or 0 for one in stacked.reshape(-1, *stacked.shape[-2:])
        ]
        return np.reshape(each, stacked.shape[:-2])
