"""Learning what a finding looks like, from slides that have it and slides that do not.

A patch x scores w·x, standardised over the patches of the slides without the finding. A *witness*
is a patch whose score z passes a threshold t, to the degree sigmoid(sharpness × (z − t)). From a
first guess, two steps alternate:

1. w = d / (v + λ v̄), which is Fisher's discriminant with a ridge, as the features are principal
   components with variances v. d is the witnesses of the slides with the finding, less κ times the
   false witnesses of the others, less as many of those others' ordinary patches as make the weights
   add up to 0. Earlier passes' d fade by half.
2. Each slide is scored again by a w that leaves its own patches out, so none confirms itself.

No one setting suits all tissue. With κ = 1, d is unbiased, and cancels what merely stands out. But
while the detector is poor it is nearly all noise, and a faint finding is lost. So there are several
`SEARCHES`, and `detecting` weighs them on slides that they have not seen.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from scipy.special import expit

from pathal_worker.cores import FAST_FLOAT, on_all_cores
from pathal_worker.learning.state import Flags, Floats, Integers

PASSES = 5
MARK_WEIGHT = 3.0  # A click counts as this many witnesses.
DENIED_WEIGHT = 0.25  # A mark of something else counts this much against the finding.
# A slide's patches are alike, so its witnesses together count as at most this many.
SLIDE_WEIGHT = 5.0
MARKS_AT_THE_START = 1.5  # Their weight against the difference of the slides' means.
REFERENCE_SLIDES = 32
REFERENCE_PAIRS = 2**20  # Of a sampled patch and a patch of one reference slide.
COPY = 0.99  # A cosine.


@dataclass(frozen=True)
class Search:
    # The first guess: the difference of the slides' means, with the marks; or else the patches
    # that are least like any in a slide without the finding.
    start: Literal["means", "novelty"]
    ridge: float  # λ
    false_weight: float  # κ
    own_mean: float  # The share of a slide's mean, which holds its stain, taken from its patches.
    sharpness: float
    threshold: float | None  # None: the best score of the median slide without the finding.
    prior: float = 0  # Its log odds of being the best, before the slides have had their say.


SEARCHES = {
    "faint": Search(
        "means", ridge=10, false_weight=0.5, own_mean=1, sharpness=2, threshold=2, prior=0.75
    ),
    "clear": Search("means", ridge=1.5, false_weight=1, own_mean=0.5, sharpness=2, threshold=2),
    "rare": Search("novelty", ridge=1.5, false_weight=1, own_mean=0.5, sharpness=3, threshold=None),
}


@dataclass(frozen=True, eq=False)
class Sample:
    """Some patches of each labelled slide. Shorter bags are padded."""

    patches: Floats  # [slides, places, width]
    is_patch: Flags  # [slides, places]
    is_random: Flags  # Not picked for its score or its mark, so fit for statistics.
    patient: Integers

    @cached_property
    def evenly(self) -> Floats:
        """[slides, places]: weights that give a slide's mean."""
        return np.asarray(self.is_random / self.is_random.sum(1, keepdims=True, dtype=np.float32))

    @cached_property
    def means(self) -> Floats:
        """[slides, 1, width]"""
        return np.asarray(self.evenly[:, None] @ self.patches)

    @cached_property
    def variances(self) -> Floats:
        """[width], over the random patches."""
        values = self.patches.reshape(self.is_random.size, -1)
        weights = (self.is_random.ravel() / self.is_random.sum()).astype(np.float32)
        centred = values - weights @ values
        return np.asarray(weights @ np.square(centred, out=centred) + 1e-8)

    @cached_property
    def likeness(self) -> Floats:
        """[slides, places, references]: each patch's best cosine in each of the first slides.

        Its own patient's slides count as -1, and so does a copy of it.
        """
        patches = torch.nn.functional.normalize(torch.from_numpy(self.patches), dim=2)
        patches = patches.to(FAST_FLOAT)
        references = patches[:REFERENCE_SLIDES, : REFERENCE_PAIRS // self.is_patch.size]
        columns = references.flatten(0, 1).T

        def best(part: torch.Tensor) -> torch.Tensor:
            cosines: torch.Tensor = part @ columns
            cosines.masked_fill_(cosines > COPY, -1)
            return cosines.view(-1, *references.shape[:2]).amax(dim=2).float()

        found = torch.cat(list(on_all_cores(best, patches.flatten(0, 1).split(512))))
        is_own = np.equal.outer(self.patient, self.patient[:REFERENCE_SLIDES])[:, None]
        return np.where(is_own, -1, found.unflatten(0, patches.shape[:2]).numpy())

    def less_own_mean(self, raw: Floats, share: float) -> Floats:
        """`raw` is [slides, columns, places], here and below. Columns are independent problems."""
        return np.asarray(raw - share * (raw @ self.evenly[..., None]))

    def scale(self, raw: Floats, lacks: Flags) -> tuple[Floats, Floats]:
        """Each column's mean and deviation over the slides of `lacks`, [slides, columns]."""

        def mean_of(values: Floats) -> Floats:
            return np.asarray(np.mean((values @ self.evenly[..., None])[..., 0], 0, where=lacks))

        mean = mean_of(raw)
        return mean, np.asarray(np.sqrt(mean_of(np.square(raw - mean[:, None]))) + 1e-6, np.float32)

    def standardised(self, raw: Floats, lacks: Flags) -> Floats:
        mean, deviation = self.scale(raw, lacks)
        scores = (raw - mean[:, None]) / deviation[:, None]
        return np.where(self.is_patch[:, None], scores, -np.inf)

    def scored(self, weights: Floats) -> Floats:
        """By `weights`, [columns, width] or one such for each slide."""
        return np.asarray(weights @ self.patches.transpose(0, 2, 1))


def find(sample: Sample, has: Flags, lacks: Flags, marks: Floats, search: Search) -> Floats:
    """w, as [columns, width].

    `has` and `lacks` are [slides, columns], and each column needs a slide of both kinds. `marks`
    is [slides, places]: 1 if marked as the finding, -1 if as something else, and otherwise 0.
    """
    sides = (has / has.sum(axis=0) - lacks / lacks.sum(axis=0)).astype(np.float32)[..., None]
    precision = 1 / (sample.variances + search.ridge * sample.variances.mean())

    def of_unit_length(parts: Floats) -> Floats:
        lengths = np.sqrt(np.square(parts.sum(axis=0)) @ precision) + 1e-12
        return np.asarray(parts / lengths[:, None])

    def parts_of(witnesses: Floats) -> Floats:
        """[slides, columns, width]: each slide's part in d."""
        weights = _weights(sample, witnesses, sides, marks, search)
        totals = weights.sum(axis=2, keepdims=True)
        return of_unit_length(weights @ sample.patches - totals * origins)

    def by_the_others(parts: Floats) -> Floats:
        raw = sample.scored((parts.sum(axis=0) - parts) * precision)
        return sample.less_own_mean(raw, search.own_mean)

    means = sample.means
    origins = search.own_mean * means + (1 - search.own_mean) * means.mean(axis=0)
    if search.start == "novelty":
        references = lacks[: sample.likeness.shape[2]].T
        raw = np.stack([-sample.likeness.max(2, where=each, initial=-1) for each in references], 1)
        parts = np.zeros((*has.shape, len(precision)), np.float32)
    else:
        parts = of_unit_length(sides * (means - means.mean(axis=0)))
        parts = of_unit_length(parts + MARKS_AT_THE_START * parts_of(np.zeros_like(sides)))
        raw = by_the_others(parts)
    for left in reversed(range(PASSES)):
        scores = sample.standardised(raw, lacks)
        tops = np.where(lacks, scores.max(axis=2), np.nan)
        scores -= search.threshold or np.nanmedian(tops, axis=0)[:, None]
        parts /= 2
        parts += parts_of(expit(search.sharpness * scores))
        if left:
            raw = by_the_others(parts)
    return np.asarray(parts.sum(axis=0) * precision)


def _weights(
    sample: Sample, witnesses: Floats, sides: Floats, marks: Floats, search: Search
) -> Floats:
    """[slides, columns, places]: each patch's weight in d."""
    pointed, denied = (marks > 0)[:, None], (marks < 0)[:, None]
    pull = witnesses * ~denied + MARK_WEIGHT * pointed.astype(np.float32)
    push = MARK_WEIGHT * denied.astype(np.float32)
    pull, push = (each / (1 + each.sum(2, keepdims=True) / SLIDE_WEIGHT) for each in (pull, push))
    with_it, without = sides.clip(min=0), (-sides).clip(min=0)
    weights = (with_it - search.false_weight * without) * pull
    weights -= DENIED_WEIGHT * np.abs(sides) * push
    ordinary = without * sample.evenly[:, None]
    return np.asarray(weights - weights.sum(axis=(0, 2))[:, None] * ordinary)
