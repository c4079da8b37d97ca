"""Learning what a finding looks like, from slides that have it and slides that do not.

A patch x scores w·x, standardised over the patches of the slides without the finding. The median of
those slides' best scores is the threshold. A *witness* is a patch that scores above it, to the
degree sigmoid(SHARPNESS × the excess). Two steps alternate:

1. w = (Σ + λI)⁻¹ (the mean witness of slides with the finding - the mean of the other slides'
   patches), which is Fisher's discriminant. Σ is the covariance of all patches, and λ its mean
   eigenvalue. In the second mean false witnesses count extra, which cancels what merely stands out.
2. Each slide is scored again by a w that leaves its own patches out, so none confirms itself.

This finds a local optimum, so it is run from several starts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.special import expit

from pathal_worker.cores import FAST_FLOAT
from pathal_worker.learning.state import Flags, Floats, Integers

PASSES = 5
SHARPNESS = 3.0  # The log-odds of being a witness, for each standard deviation.
MARK_WEIGHT = 3.0  # A click counts as this many witnesses.
FALSE_WITNESS_WEIGHT = 0.5
# A slide's patches are alike, so its witnesses together count as at most this many.
SLIDE_WEIGHT = 5.0
# This share of a slide's mean is taken from its patches. It holds the stain, or a large focus.
OWN_MEAN = 0.5
REFERENCE_SLIDES = 32
REFERENCE_PAIRS = 2**21  # Of a sampled patch and a patch of one reference slide.
COPY = 0.99  # A cosine.


@dataclass(frozen=True, eq=False)
class Sample:
    """Some patches of each labelled slide. Shorter bags are padded."""

    directions: Floats  # [slides, places, width]
    is_patch: Flags  # [slides, places]
    is_random: Flags  # Not picked for its score or its mark, so fit for statistics.
    patient: Integers

    @cached_property
    def slide_means(self) -> Floats:
        shares = self.is_random / self.is_random.sum(axis=1, keepdims=True, dtype=np.float32)
        return np.asarray(shares[:, None] @ self.directions)

    @cached_property
    def centred(self) -> Floats:
        means = self.slide_means
        return np.asarray(self.directions - (OWN_MEAN * means + (1 - OWN_MEAN) * means.mean(0)))

    @cached_property
    def precision(self) -> Floats:
        """(Σ + λI)⁻¹"""
        patches = self.centred[self.is_random]
        covariance = patches.T @ patches / len(patches)
        ridge = covariance.diagonal().mean() + 1e-8
        return np.linalg.inv(covariance + ridge * np.eye(len(covariance))).astype(np.float32)

    @cached_property
    def likeness(self) -> Floats:
        """[slides, places, references]: each patch's best cosine in each of the first slides.

        Its own patient's slides count as -1, and so does a copy of it.
        """
        patches = torch.from_numpy(self.directions).to(FAST_FLOAT)
        references = patches[:REFERENCE_SLIDES, : REFERENCE_PAIRS // self.is_patch.size]
        columns = references.flatten(0, 1).T

        def best(part: torch.Tensor) -> torch.Tensor:
            cosines: torch.Tensor = part @ columns
            cosines.masked_fill_(cosines > COPY, -1)
            return cosines.view(-1, *references.shape[:2]).amax(dim=2).float()

        found = torch.cat([best(part) for part in patches.flatten(0, 1).split(256)])
        is_own = np.equal.outer(self.patient, self.patient[:REFERENCE_SLIDES])[:, None]
        return np.where(is_own, -1, found.unflatten(0, patches.shape[:2]).numpy())

    def scale(self, raw: Floats, lacks: Flags) -> tuple[Floats, Floats, Floats]:
        """The mean, deviation and threshold of each column of `raw`, [slides, places, columns].

        `lacks` is [slides, columns]: the slides that set them.
        """
        shares = (lacks[:, None] & self.is_random[..., None]).astype(np.float32)
        shares /= shares.sum(axis=(0, 1))
        mean = np.einsum("spc,spc->c", shares, raw)
        variance = np.einsum("spc,spc->c", shares, np.square(raw - mean))
        tops = raw.max(axis=1, where=self.is_patch[..., None], initial=-np.inf)
        return mean, np.sqrt(variance) + 1e-6, np.nanmedian(np.where(lacks, tops, np.nan), axis=0)

    def excess(self, raw: Floats, lacks: Flags) -> Floats:
        """How far each score is above the threshold."""
        _, deviation, threshold = self.scale(raw, lacks)
        return np.where(self.is_patch[..., None], (raw - threshold) / deviation, -np.inf)


def search(sample: Sample, has: Flags, lacks: Flags, marks: Floats) -> Floats:
    """w from each start, as [starts, width, columns]. The columns are independent problems.

    `has` and `lacks` are [slides, columns], and each column needs a slide of both kinds. `marks`
    is [slides, places]: 1 if marked as the finding, -1 if as something else, and otherwise 0.

    The starts are the difference of the slides' means, which finds large foci; how unlike a patch
    is to all that lack the finding, which finds rare tissue; and the marks alone, if there are any.
    """
    sides = (has / has.sum(axis=0) - lacks / lacks.sum(axis=0)).astype(np.float32)
    means: Floats = sample.slide_means - sample.slide_means.mean(axis=0)
    references = lacks[: sample.likeness.shape[2]].T
    novelty = [-sample.likeness.max(axis=2, where=each, initial=-1) for each in references]
    starts = [
        sample.excess(_by_the_others(sample, sides[..., None] * means), lacks),
        sample.excess(np.stack(novelty, axis=2), lacks),
    ]
    if (marks > 0).any():
        starts.append(np.full_like(starts[0], -np.inf))
    excess, sides, lacks = np.dstack(starts), *(np.tile(a, len(starts)) for a in (sides, lacks))

    parts = np.zeros((*sides.shape, sample.directions.shape[2]), np.float32)
    for _ in range(PASSES):
        parts /= 2  # Earlier passes fade.
        parts += _differences(sample, excess, sides, marks)
        excess = sample.excess(_by_the_others(sample, parts), lacks)
    return np.stack(np.hsplit(sample.precision @ parts.sum(axis=0).T, len(starts)))


def _differences(sample: Sample, excess: Floats, sides: Floats, marks: Floats) -> Floats:
    """[slides, columns, width]: each slide's part in step 1's difference, which has length 1."""
    pointed, denied = (marks > 0)[..., None], (marks < 0)[..., None]
    pull = expit(SHARPNESS * excess) * ~denied + MARK_WEIGHT * pointed.astype(np.float32)
    push = MARK_WEIGHT * denied.astype(np.float32)
    pull, push = (each / (1 + each.sum(1, keepdims=True) / SLIDE_WEIGHT) for each in (pull, push))
    with_it, without = sides.clip(min=0)[:, None], (-sides).clip(min=0)[:, None]
    weights = with_it * pull - FALSE_WITNESS_WEIGHT * (without * pull + (with_it + without) * push)
    # The patches of the slides without it share what is left, so that the weights add up to 0.
    evenly = sample.is_random / sample.is_random.sum(axis=1, keepdims=True, dtype=np.float32)
    weights -= weights.sum(axis=(0, 1)) * without * evenly[..., None]
    parts = weights.transpose(0, 2, 1) @ sample.centred
    return np.asarray(parts / (np.linalg.norm(parts.sum(axis=0), axis=1, keepdims=True) + 1e-12))


def _by_the_others(sample: Sample, parts: Floats) -> Floats:
    """[slides, places, columns]: raw scores, each slide's without its own part."""
    others = (parts.sum(axis=0) - parts).reshape(-1, parts.shape[2]) @ sample.precision
    return np.asarray(sample.centred @ others.reshape(parts.shape).transpose(0, 2, 1))
