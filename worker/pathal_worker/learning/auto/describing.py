"""One point for each slide, which owes nothing to labels and so cannot memorise a wrong one."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from sklearn.preprocessing import normalize
from torch.nn import functional

from pathal_worker.learning.bags import PackedBags
from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Floats, Integers

PROTOTYPES = 128
PROTOTYPE_PASSES = 5
SAMPLE_PATCHES = 2**14
SAMPLE_SLIDES = 4096
# 1 would give all components an equal say. At 0 the first few, such as stain, drown the rest.
WHITENING = 0.4
# Points are pulled towards the unit sphere, as direction says more than length. This share of
# the usual squared length is the slack that keeps some of the length.
SLACK = 0.2


@dataclass(frozen=True, eq=False)
class Describer:
    """An image is described by its features, and a bag by its best match to each prototype.

    Unlike a mean, a best match does not dilute a small focus.
    """

    stretch: Floats
    prototypes: Floats  # None of them for a cohort of plain images.
    centre: Floats
    slack: Floats

    @property
    def is_for_bags(self) -> bool:
        return len(self.prototypes) > 0

    def points(self, bags: PackedBags) -> Floats:
        points = self.pool(bags, np.arange(len(bags))) - self.centre
        points /= np.sqrt(np.square(points).sum(axis=1, keepdims=True) + self.slack)
        return points

    def pool(self, bags: PackedBags, rows: Integers) -> Floats:
        if not self.is_for_bags:
            return bags.outlines(rows)
        stretch, prototypes = torch.from_numpy(self.stretch), torch.from_numpy(self.prototypes)
        return bags.pooled(
            rows, lambda patches: functional.normalize(patches * stretch) @ prototypes.T, "max"
        )


def fit_describer(bags: PackedBags, rows: Integers, rng: np.random.Generator) -> Describer:
    rows = at_most(rows, SAMPLE_SLIDES, rng)
    share = SAMPLE_PATCHES // len(rows)
    spans = zip(bags.starts[rows], bags.lengths[rows], strict=True)
    drawn = np.concatenate([at + at_most(np.arange(length), share, rng) for at, length in spans])
    sample = bags.patches[drawn].float().numpy()
    stretch = (sample.std(axis=0) + 0.02) ** -WHITENING
    is_for_bags = np.median(bags.lengths[rows]) > 1
    prototypes = _prototypes(normalize(sample * stretch), rng) if is_for_bags else sample[:0]
    uncentred = Describer(stretch, prototypes, np.zeros(1, np.float32), np.ones(1, np.float32))
    pooled = uncentred.pool(bags, rows)
    slack = np.array([SLACK * pooled.var(axis=0).sum() + 1e-8], np.float32)
    return replace(uncentred, centre=pooled.mean(axis=0), slack=slack)


def _prototypes(directions: Floats, rng: np.random.Generator) -> Floats:
    """A few passes of spherical k-means."""
    prototypes = at_most(directions, PROTOTYPES, rng)
    for _ in range(PROTOTYPE_PASSES):
        nearest = (directions @ prototypes.T).argmax(axis=1)
        members = np.eye(len(prototypes), dtype=np.float32)[nearest]
        prototypes = normalize(prototypes + members.T @ directions)
    return prototypes
