"""One cohort with one level of noise: the simulator's learning curves over folds and seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pathal.core import metrics
from pathal.core.progress import no_progress
from pathal.core.round_settings import RoundSettings, StrategyName
from pathal_worker.learning.seeding import draw_seed, stream
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.simulation.folds import make_folds
from pathal_worker.simulation.plan import sized_for
from pathal_worker.simulation.reader import reader_labels
from pathal_worker.simulation.records import Step
from pathal_worker.simulation.replay import Fold, replay

TENTHS = [number / 10 for number in range(1, 11)]

Scores = NDArray[np.float64]


def batches_of(fold: Fold, budgets: Sequence[float]) -> list[int]:
    """A budget is a share of the training set or, above 1, a number of readings."""
    slides = len(fold.training_rows)
    read = [min(slides, round(each if each > 1 else each * slides)) for each in budgets]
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
        bags = partial(cohort.open_bags, RoundSettings())
        for seed in self.seeds:
            answers = reader_labels(truth, scheme, self.noise, "uniform", stream(seed, "reader"))
            folds = make_folds(cohort.entries, truth, cohort.duplicates, seed=seed)
            for number, test in enumerate(folds.test_rows):
                fold = Fold(
                    scheme, truth, answers, cohort.patient, test, bags, cohort.key, cohort.gleason
                )
                runs.append((fold, draw_seed(stream(seed, f"fold {number} repeat 0"))))
        return runs

    def steps(
        self, strategy: StrategyName, budgets: Sequence[float], cache: Path | None = None
    ) -> list[list[Step]]:
        """Each run's rounds. With no budgets, the one round that trains on every label."""
        played = []
        for fold, seed in self.runs:
            settings = RoundSettings(strategy=strategy, seed=seed)
            rounds = [sized_for(settings, size) for size in (*batches_of(fold, budgets), 0)]
            played.append(
                replay(fold, rounds, cache or self.cache, no_progress, all_read=not budgets)
            )
        return played

    def curves(
        self, strategy: StrategyName, budgets: Sequence[float], cache: Path | None = None
    ) -> Scores:
        """[runs, budgets]"""
        runs = self.steps(strategy, budgets, cache)
        return self.scores([[step.confusion for step in run[1:] or run] for run in runs])

    def scores(self, confusions: Sequence[Any]) -> Scores:
        metric = metrics.quadratic_kappa if self.cohort.scheme.ordered else metrics.accuracy
        stacked = np.array(confusions)
        each = [metric(one) or 0 for one in stacked.reshape(-1, *stacked.shape[-2:])]
        return np.reshape(each, stacked.shape[:-2])
