"""Small cohorts on which a goal is hard to keep. All but the tiles are synthetic."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks._foci import Library
from pathal.core.finishing import Goal
from pathal.core.labels import LabelScheme
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.state import Integers
from pathal_worker.simulation.reader import reader_labels
from pathal_worker.simulation.replay import Fold

SLIDES = (150, 450)
WIDTH = 8
TWO = LabelScheme.from_text("benign,tumour")

Generator = np.random.Generator
Case = tuple[Fold, Goal]


def whole(
    scheme: LabelScheme, features: np.ndarray, drawn: Integers, answers: Integers, patient: Integers
) -> Fold:
    """`drawn` is [slides, patches a slide]: rows of `features`."""
    bags = partial(FeatureBags, len(drawn), lambda row: features[drawn[row]])
    return Fold(scheme, answers, answers, patient, np.empty(0, np.int64), bags, "")


def kinds(colorectal: Library) -> dict[str, Callable[[Generator], Case]]:
    return {
        "useless features": partial(_plain, apart=0, noise=0),
        "noisy readers": partial(_plain, apart=5, noise=0.08),
        "a shifted site": _shifted_site,
        "grades, far errors": _grades,
        "missed positives": partial(_plain, apart=3.5, noise=0, error="missed"),
        "colorectal tiles": partial(_tiles, colorectal),
    }


def _plain(rng: Generator, *, apart: float, noise: float, error: str = "any") -> Case:
    truth = rng.integers(2, size=rng.integers(*SLIDES))
    answers = reader_labels(truth, TWO, noise, "uniform", rng)
    return _slides(TWO, _normal(apart * truth, rng), answers), _goal(rng, error)


def _shifted_site(rng: Generator) -> Case:
    """At a small site, benign slides look more like tumours than tumours do."""
    truth = rng.integers(2, size=rng.integers(*SLIDES))
    is_shifted = rng.random(len(truth)) < rng.uniform(0.05, 0.3)
    return _slides(TWO, _normal(5 * truth + 7 * is_shifted, rng), truth), _goal(rng)


def _grades(rng: Generator) -> Case:
    scheme, truth = LabelScheme.from_text("isup"), rng.integers(6, size=rng.integers(*SLIDES))
    answers = reader_labels(truth, scheme, 0.2, "neighbour", rng)
    return _slides(scheme, _normal(1.5 * truth, rng), answers), _goal(rng, "far")


def _tiles(library: Library, rng: Generator) -> Case:
    rows = rng.choice(len(library.kind), rng.integers(*SLIDES), replace=False)
    scheme = LabelScheme.from_text(",".join(map(str, np.unique(library.kind))))
    return _slides(scheme, library.features[rows], library.kind[rows]), _goal(rng)


def _normal(position: np.ndarray, rng: Generator) -> np.ndarray:
    """Features of which the first lies about `position`, and the others are noise."""
    features = rng.standard_normal((len(position), WIDTH), np.float32)
    features[:, 0] += position
    return features


def _slides(scheme: LabelScheme, features: np.ndarray, answers: Integers) -> Fold:
    rows = np.arange(len(answers))
    return whole(scheme, features, rows[:, None], answers, rows)


def _goal(rng: Generator, error: str = "any") -> Goal:
    return Goal.model_validate({"max_error": rng.choice([0.03, 0.05, 0.1]), "error": error})
