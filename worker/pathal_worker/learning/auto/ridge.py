"""Kernel ridge regression, whose leave-one-out answers come exactly and at no extra cost."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, eigh, solve_triangular
from sklearn.metrics.pairwise import rbf_kernel

from pathal_worker.cores import on_all_cores
from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Floats

GAMMA = 0.6
PENALTIES = (0.1, 0.3, 1, 3, 10)
# Up to this many labels the fit is exact. Beyond, its cost for each label is constant.
MAX_LANDMARKS = 2000
CHUNK_SLIDES = 2048

Doubles = NDArray[np.float64]


def similarity(points: Floats, others: Floats) -> Floats:
    return np.asarray(rbf_kernel(points, others, gamma=GAMMA), dtype=np.float32)


def whitener(points: Floats, ridge: float) -> Floats:
    """W, such that W Wᵀ is the inverse of the points' similarities with `ridge` added."""
    identity = np.eye(len(points))
    upper = cholesky(similarity(points, points) + ridge * identity)
    return np.asarray(solve_triangular(upper, identity), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Expansion:
    """Functions of a point, each a weighted sum of its similarities to the landmarks."""

    landmarks: Floats
    coefficients: Floats

    def __call__(self, points: Floats) -> Floats:
        return _by_rows(lambda part: similarity(part, self.landmarks) @ self.coefficients, points)


def _by_rows(function: Callable[[Floats], Floats], rows: Floats) -> Floats:
    return np.concatenate(list(on_all_cores(function, _chunks(rows))))


def _chunks(rows: Floats) -> list[Floats]:
    return np.array_split(rows, 1 + len(rows) // CHUNK_SLIDES)


class Ridge:
    """Fits to the labels of one set of points, in Nyström's basis."""

    def __init__(self, points: Floats, rng: np.random.Generator) -> None:
        landmarks = at_most(points, MAX_LANDMARKS, rng)
        self._basis = Expansion(landmarks, whitener(landmarks, 1e-3))
        self._features = self._basis(points)

    def fit(self, targets: Doubles, weights: Doubles) -> tuple[Expansion, Doubles]:
        """The fit, and each point's values under a fit to all the others.

        The penalty is the one under which those are closest to the targets.
        """
        roots = np.sqrt(weights, dtype=np.float32)[:, None]
        features, goals = self._features * roots, (targets * roots).astype(np.float32)
        scatter = sum(on_all_cores(lambda part: part.T @ part, _chunks(features)))
        strengths, axes = eigh(scatter, driver="evd")
        features = _by_rows(lambda part: part @ axes, features)
        along = features.T @ goals
        inverses = 1 / (strengths[:, None] + np.array(PENALTIES, np.float32))
        fitted = np.stack([features @ (along * each[:, None]) for each in inverses.T])
        leverages = (np.square(features, out=features) @ inverses).T
        misses = (goals - fitted) / (1 - leverages[..., None])
        best = np.square(misses).sum(axis=(1, 2)).argmin()
        coefficients = self._basis.coefficients @ (axes @ (along * inverses[:, [best]]))
        return Expansion(self._basis.landmarks, coefficients), targets - misses[best] / roots
