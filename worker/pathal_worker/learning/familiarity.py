"""Which slides are unlike those that a model was trained on.

A slide is a point: the mean of its patches' features, before the model's projection drops what
training slides hardly vary in. It may lie far out by itself, as another tissue does. Or it may
share a shift with its cohort: a change of stain moves a slide less than slides differ anyway, but
moves them all the same way.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.stats import median_abs_deviation
from sklearn.preprocessing import normalize

from pathal.core.intervals import numbered
from pathal_worker.learning.anonymity import GROUP
from pathal_worker.learning.projection import MAX_DEVIATIONS, fit_projection
from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Flags, Floats, Integers

MIN_SLIDES = 50
MIN_PATIENTS = 10
SAMPLE_SLIDES = 1500
BLOCK = 32  # Neighbouring features come from one layer, and go wrong together.
REACH_QUANTILE, REACH_SLACK = 0.98, 1.2
FOLDS = 5  # And the fewest patients that can show a shift.
DEVIATIONS = 3
OWN_SPREAD_GROUPS = 4  # A cohort's own spread counts as much as this many of `groups`.
CHUNK_SLIDES = 4096

Points = NDArray[Any]  # [slides, encoder width]


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Half of the trained-on patients give a whitening, and the others show what is usual in it.

    The halves are drawn anew for any change in the slides, so that subtracting two rounds' models
    gives no slide away.
    """

    mean: Points
    deviation: Points
    axes: Floats  # [width, axes], orthonormal.
    shrinkage: Floats  # For each axis, the share that whitening takes off.
    groups: Floats  # Means of GROUP whitened slides of the second half, drawn at random.
    reach: Floats  # [1]. Beyond this, a slide lies far out.

    @classmethod
    def fitted(cls, points: Points, patient: Integers) -> Self | None:
        """None if the slides are too few to show what is usual."""
        rng = np.random.default_rng(zlib.crc32(np.ascontiguousarray(points).data))
        rows = rng.permutation(at_most(np.arange(len(points)), SAMPLE_SLIDES, rng))
        points, patient = points[rows], numbered(patient[rows])
        if len(points) < MIN_SLIDES or patient.max() + 1 < MIN_PATIENTS:
            return None
        is_first = _first_half(patient, rng)
        first, second = points[is_first], points[~is_first]
        if min(len(first), len(second)) < 2 * GROUP:
            return None
        projection = fit_projection(torch.from_numpy(first), np.arange(len(first)))
        axes, nothing = normalize(projection.components, axis=0), np.zeros(1, np.float32)
        mean = first.mean(axis=0, dtype=projection.mean.dtype)
        plain = cls(mean, projection.deviation, axes, nothing, nothing, nothing)
        standard = plain._standard(second)
        own = replace(plain, shrinkage=_shrinkage(standard, axes))
        whitened = own._whitened(standard)
        # A group's worth is left over, or the two halves would add up to the mean of all.
        groups = (
            whitened[: (len(second) // GROUP - 1) * GROUP]
            .reshape(-1, GROUP, len(mean))
            .mean(axis=1)
        )
        reach = REACH_SLACK * np.quantile(_farthest(whitened), [REACH_QUANTILE]) + 1e-6
        return replace(own, groups=groups, reach=reach.astype(np.float32))

    def unlike(self, points: Points, patient: Integers, source: Integers) -> Flags:
        """For slides that it was not fitted on. `source` numbers each one's site and scanner.

        A shift is looked for in the whole cohort, and in each source.
        """
        every = np.arange(len(points))
        found = np.zeros(len(points), bool)
        for part, standard in self._in_parts(points, every):
            found[part] = _farthest(self._whitened(standard)) > self.reach
        sources = [np.flatnonzero(source == each) for each in np.unique(source)]
        for rows in [every, *sources] if sources[1:] else sources:
            if len(np.unique(patient[rows])) >= FOLDS:
                found[rows] |= self._shifted(points, rows, numbered(patient[rows]) % FOLDS)
        return found

    def _shifted(self, points: Points, rows: Integers, fold: Integers) -> Flags:
        """Whether each slide lies beyond the usual ones, in the direction of its cohort's mean.

        That direction comes from the other folds' patients and the first half's mean. So it owes
        nothing to the slide, nor to the `groups` that give the usual place and spread along it.
        """
        sums = np.zeros((FOLDS, len(self.mean)), np.float32)
        for part, standard in self._in_parts(points, rows):
            sums += np.eye(FOLDS, dtype=np.float32)[fold[part]].T @ standard
        directions = normalize(self._whitened(sums.sum(axis=0) - sums)).T
        # Whitening is symmetric, so it can be done to five directions and not to every slide.
        weights = self._whitened(directions.T).T
        along = np.concatenate([own @ weights for _, own in self._in_parts(points, rows)])
        usual = self.groups @ directions
        along = (along - usual.mean(axis=0))[np.arange(len(rows)), fold]
        own_squares = OWN_SPREAD_GROUPS * median_abs_deviation(along, scale="normal") ** 2
        squares = GROUP * len(usual) * usual.var(axis=0) + own_squares
        spread = np.sqrt(squares / (len(usual) - 1 + OWN_SPREAD_GROUPS))
        return np.asarray(along > DEVIATIONS * spread[fold] + 1e-6)

    def _in_parts(self, points: Points, rows: Integers) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, len(rows), CHUNK_SLIDES):
            part = slice(start, start + CHUNK_SLIDES)
            yield part, self._standard(points[rows[part]])

    def _standard(self, points: Points) -> Floats:
        standard = ((points - self.mean) / self.deviation).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return np.asarray(standard, np.float32)

    def _whitened(self, standard: Floats) -> Floats:
        return np.asarray(standard - (standard @ self.axes * self.shrinkage) @ self.axes.T)


def _first_half(patient: Integers, rng: np.random.Generator) -> Flags:
    """Whole patients, with about half of the slides."""
    place = rng.permutation(patient.max() + 1)[patient]
    return np.asarray(place < np.median(place))


def _shrinkage(standard: Floats, axes: Floats) -> Floats:
    """Brings the variance along each axis down to that of a direction outside them all."""
    along = np.square(standard @ axes).mean(axis=0) + 1e-12
    others = len(axes) - len(along)
    outside = (np.square(standard).sum(axis=1).mean() - along.sum()) / others if others else 0
    floor = max(outside, 0.01 * along.mean())
    return np.asarray(1 - np.sqrt(floor / along.clip(min=floor)), np.float32)


def _farthest(whitened: Floats) -> Floats:
    """Each slide's mean square in the block of features where that is greatest."""
    blocks = np.array_split(np.square(whitened), max(1, whitened.shape[1] // BLOCK), axis=1)
    return np.asarray(np.max([block.mean(axis=1) for block in blocks], axis=0))
