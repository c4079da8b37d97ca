"""Kernel ridge regression, whose leave-one-out answers come exactly and at no extra cost.

The kernel is k(x, y) = exp(-g‖x - y‖²), where g is GAMMA. Its series begins t(x)·t(y), with
t(x) = exp(-g‖x‖²) (1, √(2g) x). A fit is sought among the sums of those terms and of k(x, c) for
some landmarks c, which is Nyström's method with the linear part kept whole. The landmarks can then
be means of several slides, where an exact fit would hold every labelled one.

Points are [slides, width], and about as long as 1 at most: see `Scaler`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.linalg import cho_factor, cho_solve, cholesky
from scipy.linalg.lapack import dtrtri

from pathal_worker.cores import on_all_cores
from pathal_worker.learning.state import Doubles, Floats, Integers

GAMMA = 0.6
PENALTIES = (0.1, 0.3, 1, 3, 10)
CHUNK_SLIDES = 2048
JITTER = 1e-3  # Landmarks may all but repeat each other.


def similarity(points: Floats, others: Floats) -> Floats:
    """k, as [points, others]."""
    exponents = (2 * GAMMA * points) @ others.T
    exponents -= GAMMA * np.square(points).sum(axis=1, keepdims=True)
    exponents -= GAMMA * np.square(others).sum(axis=1)
    return np.asarray(np.exp(exponents, out=exponents), np.float32)


def targets_for(labels: Integers, class_count: int) -> Doubles:
    """[slides, classes]: one-hot less 1 / classes, so a fit says nothing far from every label."""
    return np.asarray(np.eye(class_count)[labels] - 1 / class_count)


@dataclass(frozen=True, eq=False)
class Expansion:
    """Functions of a point x, each a weighted sum of t(x) and of k(x, c) for every landmark c."""

    landmarks: Floats
    coefficients: Floats  # [1 + width + landmarks, functions]

    def __call__(self, points: Floats) -> Floats:
        return _by_rows(lambda part: _terms(part, self.landmarks) @ self.coefficients, points)


def _terms(points: Floats, landmarks: Floats) -> Floats:
    envelope = np.exp(-GAMMA * np.square(points).sum(axis=1, keepdims=True))
    linear = (2 * GAMMA) ** 0.5 * envelope * points
    return np.hstack([envelope, linear, similarity(points, landmarks)])


def _by_rows(function: Callable[[Floats], Floats], rows: Floats) -> Floats:
    return np.concatenate(list(on_all_cores(function, _chunks(rows))))


def _chunks(rows: Floats) -> list[Floats]:
    return np.array_split(rows, 1 + len(rows) // CHUNK_SLIDES)


class Ridge:
    """Fits to the labels of one set of points.

    With UᵀU the terms' inner products, the terms times U⁻¹ are orthonormal in the kernel's space.
    On those features, ‖f‖ is the length of the weights, and this is plain ridge regression.
    """

    def __init__(self, points: Floats, landmarks: Floats) -> None:
        # The terms of t are orthonormal, and a function's product with k(·, c) is its value at c.
        gram = np.eye(1 + points.shape[1] + len(landmarks))
        if count := len(landmarks):
            gram[-count:] = _terms(landmarks, landmarks)
            gram[:, -count:] = gram[-count:].T.copy()
        gram[np.diag_indices_from(gram)] += JITTER
        inverse, _ = dtrtri(cholesky(gram))
        self._basis = Expansion(landmarks, inverse.astype(np.float32))
        self._features = self._basis(points)

    def fit(self, targets: Doubles, weights: Doubles) -> tuple[Expansion, Doubles]:
        """The f that minimises Σ wᵢ ‖yᵢ - f(xᵢ)‖² + λ‖f‖², and each point's values without it.

        Left out, a point's miss grows by 1 / (1 - h), where h is its leverage. λ is the one of
        PENALTIES with the least such misses. `targets` is [points, functions].
        """
        roots = np.sqrt(weights, dtype=np.float32)[:, None]
        features, goals = self._features * roots, (targets * roots).astype(np.float32)
        scatter = sum(on_all_cores(lambda part: part.T @ part, _chunks(features)))
        # Unlike SciPy's, torch's lets other threads run.
        strengths, axes = (each.numpy() for each in torch.linalg.eigh(torch.as_tensor(scatter)))
        features = _by_rows(lambda part: part @ axes, features)
        along = features.T @ goals
        inverses = 1 / (strengths[:, None] + np.array(PENALTIES, np.float32))
        fitted = np.stack([features @ (along * each[:, None]) for each in inverses.T])
        leverages = (np.square(features, out=features) @ inverses).T
        misses = (goals - fitted) / (1 - leverages[..., None])
        best = np.square(misses).sum(axis=(1, 2)).argmin()
        coefficients = self._basis.coefficients @ (axes @ (along * inverses[:, [best]]))
        return Expansion(self._basis.landmarks, coefficients), targets - misses[best] / roots

    def across(self, targets: Doubles, fold: Integers) -> Doubles:
        """Each point's values by a fit without its fold, under the middle penalty."""
        folds = [np.flatnonzero(fold == number) for number in np.unique(fold)]
        parts, goals = [self._features[rows] for rows in folds], targets.astype(np.float32)
        scatters, along = [own.T @ own for own in parts], self._features.T @ goals
        whole = sum(scatters) + np.diag(np.full(len(along), np.median(PENALTIES), np.float32))
        values = np.empty_like(targets)
        for rows, own, scatter in zip(folds, parts, scatters, strict=True):
            values[rows] = own @ cho_solve(cho_factor(whole - scatter), along - own.T @ goals[rows])
        return values
