"""Which slides to read: those that say most about the slides of which the model is unsure.

The kernel is taken as a Gaussian process. Each pick is the reading that most lowers its variance
over the candidates, given all that is read, queued or picked, so a batch is typical and diverse.
"""

import numpy as np
import torch
from scipy.linalg.blas import ssymv, ssyr

from pathal_worker.cores import on_all_cores
from pathal_worker.learning.auto.ridge import similarity
from pathal_worker.learning.ranking import Ranking, Scores
from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Doubles, Floats, Integers

# σ², against the kernel's variance of 1. Readers err, so one reading must not settle a whole
# cluster of look-alikes: a class would then rest on two or three labels, and be lost with them.
READING_NOISE = 0.3
FEW_READINGS = 50  # With fewer in all, σ² is less in proportion: unseen kinds of slide come first.
MAX_COVERED = 2000
# Candidates are compared within blocks of a shortlist, so no cost grows with their square.
BLOCK_SLIDES = 2000
SHORTLIST_PER_PICK = 4
MAX_SHORTLIST = 20 * BLOCK_SLIDES


def uncertainty(probabilities: Doubles, *, ordered: bool) -> Doubles:
    """For grades their standard deviation, since a far miss costs more; else 1 less the margin."""
    if ordered:
        grades = np.arange(probabilities.shape[1])
        variance = probabilities @ grades**2 - (probabilities @ grades) ** 2
        return np.asarray(np.sqrt(variance.clip(min=0)))
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return np.asarray(1 - (first - second))


def rank_by_information(
    points: Floats, unsure: Doubles, covered: Floats, count: int, rng: np.random.Generator
) -> Ranking:
    """`points` and `unsure` are the candidates', shuffled. About `count` will be picked."""
    size = np.clip(SHORTLIST_PER_PICK * count, BLOCK_SLIDES, MAX_SHORTLIST)
    shortlist = np.sort(np.argsort(-unsure, kind="stable")[:size])
    covered = at_most(covered, MAX_COVERED, rng)
    noise = READING_NOISE * min(1, (len(covered) + count) / FEW_READINGS)
    noisy = similarity(covered, covered) + noise * np.eye(len(covered), dtype=np.float32)
    root = torch.linalg.cholesky(torch.from_numpy(noisy))

    def given_the_covered(members: Integers) -> _Block:
        """The covariance is K less EᵀE, with E = root⁻¹ K(covered, members)."""
        own = points[members]
        between = torch.from_numpy(similarity(own, covered).T)
        explained = torch.linalg.solve_triangular(root, between, upper=False).numpy()
        covariance = similarity(own, own) - explained.T @ explained
        return _Block(covariance, unsure[members].astype(np.float32), noise)

    # Off the shortlist, slides come last and in order of uncertainty.
    scores: Scores = unsure - unsure.max() - 1
    homes: dict[int, tuple[Integers, _Block, int]] = {}
    parts = np.array_split(shortlist, -(-len(shortlist) // BLOCK_SLIDES))
    for members, block in zip(parts, on_all_cores(given_the_covered, parts), strict=True):
        scores[members] = block.gains()
        homes |= {position: (members, block, at) for at, position in enumerate(members.tolist())}

    def after(position: int) -> Scores:
        if position in homes:
            members, block, at = homes[position]
            block.read(at)
            scores[members] = block.gains()
        return scores

    return Ranking(scores, after)


class _Block:
    """With C the covariance, u the uncertainties and σ² a reading's noise, reading slide j lowers
    the variance of slide i by Cᵢⱼ² / (Cⱼⱼ + σ²). Its gain is uⱼ Σᵢ uᵢ times that, and `_reach`
    holds Σᵢ uᵢ Cᵢⱼ². A reading takes ccᵀ from C, where c is its column over √(Cⱼⱼ + σ²).
    """

    def __init__(self, covariance: Floats, unsure: Floats, noise: float) -> None:
        self._unsure, self._noise = unsure, noise
        self._reach = unsure @ np.square(covariance)
        self._covariance = covariance.T  # In Fortran's order. BLAS keeps up the upper half only.

    def gains(self) -> Floats:
        variance = self._covariance.diagonal() + self._noise
        return np.asarray(self._unsure * self._reach / variance)

    def read(self, at: int) -> None:
        column = np.concatenate([self._covariance[:at, at], self._covariance[at, at:]])
        column /= np.sqrt(column[at] + self._noise)
        weighted = self._unsure * column
        self._reach += column * (
            column * (weighted @ column) - ssymv(2, self._covariance, weighted)
        )
        self._covariance = ssyr(-1, column, a=self._covariance, overwrite_a=True)
