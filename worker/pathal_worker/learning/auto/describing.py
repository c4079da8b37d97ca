"""Descriptions of a whole slide, which owe nothing to labels and so cannot memorise a wrong one."""

import hashlib
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import torch
from sklearn.preprocessing import normalize
from torch import Tensor
from torch.nn import functional

from pathal_worker.learning.anonymity import GROUP, coarse_mean, coarse_scale, moments
from pathal_worker.learning.bags import PackedBags, Pooling
from pathal_worker.learning.seeding import at_most
from pathal_worker.learning.state import Floats, Integers

PROTOTYPES = 128
PROTOTYPE_PASSES = 5
SAMPLE_PATCHES = 2**14
SAMPLE_SLIDES = 4096
# 1 would give all components an equal say. At 0 the first few, such as stain, drown the rest.
WHITENING = 0.4
SLACK = 0.2
PATCH_SLACK = 2.0


@dataclass(frozen=True, eq=False)
class Describer:
    stretch: Floats  # [width]: each component's deviation to the power −WHITENING.
    prototypes: Floats  # [prototypes, width], of unit length. None for plain images.

    @property
    def is_for_bags(self) -> bool:
        return len(self.prototypes) > 0

    def directions(self, patches: Tensor) -> Tensor:
        """Projected features, partly whitened and of unit length."""
        return functional.normalize(patches * torch.from_numpy(self.stretch))

    def softened(self, patches: Tensor) -> Tensor:
        """Between those and the features: x / √(‖x‖² + PATCH_SLACK × the usual ‖x‖²).

        Length tells some tissues apart, but a fold or a blot must not outscore everything.
        """
        stretched = patches * torch.from_numpy(self.stretch)
        usual = float(np.sum(self.stretch ** (2 - 2 / WHITENING)))  # Of (deviation × stretch)².
        lengths = torch.linalg.vector_norm(stretched, dim=1, keepdim=True)
        return stretched.div_((lengths**2 + PATCH_SLACK * usual).sqrt())

    def describe(self, bags: PackedBags) -> list[Floats]:
        """An image has one description, its features. A bag has two, each [slides, width].

        Its best cosine with each prototype says which kinds of tissue it has at all, and the mean
        of its patches' directions says how much of each.
        """
        rows, prototypes = np.arange(len(bags)), torch.from_numpy(self.prototypes)
        if not self.is_for_bags:
            return [bags.outlines(rows)]

        def both(patches: Tensor) -> list[Pooling]:
            directions = self.directions(patches)
            return [(directions @ prototypes.T, "max"), (directions, "mean")]

        return bags.pooled(rows, both)


@dataclass(frozen=True, eq=False)
class Scaler:
    """Makes descriptions into the kernel's points: x / √(‖x‖² + slack), with x centred.

    That pulls them towards the unit sphere, as direction says more than length. The slack is a
    share of the usual squared length, and keeps some of the length.
    """

    centre: Floats
    slack: Floats

    @classmethod
    def fitted(cls, descriptions: Floats, slack: float = SLACK) -> Self:
        mean, spread = moments(descriptions)
        return cls(
            coarse_mean(mean, spread), np.array([slack * spread @ spread + 1e-8], np.float32)
        )

    def __call__(self, descriptions: Floats) -> Floats:
        points = descriptions - self.centre
        points /= np.sqrt(np.square(points).sum(axis=1, keepdims=True) + self.slack)
        return points


def described(bags: PackedBags, rows: Integers) -> tuple[Describer, list[Floats]]:
    """A describer that is fitted on `rows`, and every slide's descriptions. The bags keep both."""
    name = "described-" + hashlib.sha256(rows.tobytes() + bags.starts.tobytes()).hexdigest()
    if (kept := bags.derived.get(name)) is None:
        describer = _fit_describer(bags, rows, np.random.default_rng(0))
        views = {f"view{at}": view for at, view in enumerate(describer.describe(bags))}
        bags.derived.clear()
        bags.derived[name] = kept = asdict(describer) | views
    describer = Describer(kept["stretch"], kept["prototypes"])
    return describer, [kept[name] for name in sorted(kept) if name.startswith("view")]


def _fit_describer(bags: PackedBags, rows: Integers, rng: np.random.Generator) -> Describer:
    rows = at_most(rows, SAMPLE_SLIDES, rng)
    share = SAMPLE_PATCHES // len(rows)
    spans = zip(bags.starts[rows], bags.lengths[rows], strict=True)
    drawn = [at + at_most(np.arange(length), share, rng) for at, length in spans]
    sample = bags.patches[np.concatenate(drawn)].float().numpy()
    stretch = coarse_scale(sample.std(axis=0) + 0.02) ** -WHITENING
    if np.median(bags.lengths[rows]) <= 1:
        return Describer(stretch, sample[:0])
    lengths = bags.lengths[rows].clip(max=share)
    return Describer(stretch, _prototypes(normalize(sample * stretch), lengths, rng))


def plain_points(bags: PackedBags, rows: Integers) -> Floats:
    """A point for every slide, from its first description. `rows` are the training set."""
    _, [description, *_] = described(bags, rows)
    return Scaler.fitted(description[rows])(description)


def _prototypes(directions: Floats, lengths: Integers, rng: np.random.Generator) -> Floats:
    """Typical patches, from a few passes of spherical k-means over bags that lie end to end.

    A cluster may be one patch, or one slide's. So each centre gives way to a mean over the slides
    that come nearest to it, GROUP of them or more, of each one's nearest patch.
    """
    centres = at_most(directions, np.clip(len(directions) // GROUP, 1, PROTOTYPES), rng)
    for _ in range(PROTOTYPE_PASSES):
        nearest = (directions @ centres.T).argmax(axis=1)
        members = np.eye(len(centres), dtype=np.float32)[nearest]
        centres = normalize(centres + members.T @ directions)
    cosines, starts = directions @ centres.T, lengths.cumsum() - lengths
    by_slide = zip(starts, np.split(cosines, starts[1:]), strict=True)
    nearest = np.array([start + own.argmax(axis=0) for start, own in by_slide])
    order = np.argsort(-np.take_along_axis(cosines, nearest, axis=0), axis=0, kind="stable")
    chosen = np.take_along_axis(nearest, order[: max(GROUP, len(lengths) // 32)], axis=0)
    return np.asarray(normalize(directions[chosen].sum(axis=0)))
