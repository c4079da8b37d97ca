from dataclasses import dataclass

import numpy as np
import pytest

from pathal.core.labels import LabelScheme
from pathal.core.round_settings import RoundSettings, Standing
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import TRAINED_ON, CohortState


@dataclass
class Cohort:
    """Generated features with known classes. Tests edit its arrays, then run a round."""

    features: list
    truth: np.ndarray
    labels: np.ndarray
    standing: np.ndarray
    patient: np.ndarray
    scheme: LabelScheme

    @property
    def bags(self):
        return FeatureBags.from_arrays(self.features)

    @property
    def state(self):
        target = np.where(np.isin(self.standing, TRAINED_ON), self.labels, -1)
        return CohortState(self.standing, target, self.patient)

    def run(self, *, explain=False, strategy="pathal", **others):
        settings = RoundSettings(strategy=strategy, **others)
        return run_round(self.bags, self.state, self.scheme, settings, explain=explain)


@pytest.fixture(scope="session")
def make_cohort():
    def make(
        slides=200,
        labelled=60,
        held_out=0,
        classes=3,
        ordered=False,
        signal=1.0,
        patches=1,
        width=24,
    ):
        rng = np.random.default_rng(0)
        truth = np.arange(slides) % classes
        centres = signal * rng.normal(size=(classes, width))
        features = [
            centres[k] + rng.normal(size=(rng.integers(1, patches + 1), width)) for k in truth
        ]
        standing = np.full(slides, Standing.UNLABELLED)
        standing[:labelled] = Standing.LABELLED
        standing[slides - held_out :] = Standing.HELD_OUT
        scheme = LabelScheme.from_text(",".join("abcdefgh"[:classes]), ordinal=ordered)
        return Cohort(features, truth, truth.copy(), standing, np.arange(slides) // 4, scheme)

    return make


@pytest.fixture(scope="session")
def chosen():
    return lambda result, decision: [r for r, d in result.decisions.items() if d == decision]
