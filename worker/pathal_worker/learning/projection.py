"""Wide encoder features, standardised and reduced to their principal components."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from pathal.core.errors import PathalError
from pathal.core.intervals import totals_by
from pathal_worker.cores import FAST_FLOAT
from pathal_worker.learning.anonymity import coarse_mean, coarse_scale, moments
from pathal_worker.learning.state import Floats, Integers

WIDTH = 256
# A channel that is nearly dead in the sample must not be able to drown the others later.
MAX_DEVIATIONS = 6
PATCHES_A_COMPONENT = 4
MAX_SLIDE_SHARE = 1 / 3  # Of a component's variance.


@dataclass(frozen=True, eq=False)
class Projection:
    mean: Floats
    deviation: Floats
    components: Floats

    def apply(self, features: Tensor) -> Tensor:
        """[patches, encoder width] to [patches, at most WIDTH] of 16 bits, each row on its own."""
        if features.shape[1] != len(self.mean):
            raise PathalError(
                f"The model takes {len(self.mean)} features a patch, but these slides have "
                f"{features.shape[1]}. Encode them with the settings that it was trained on."
            )
        standard = _standardise(features, self.mean, self.deviation)
        projected = standard.to(FAST_FLOAT) @ self._fast_components
        return projected.half() if projected.dtype == torch.float32 else projected

    @cached_property
    def _fast_components(self) -> Tensor:
        return torch.from_numpy(self.components).to(FAST_FLOAT)


def fit_projection(sample: Tensor, owner: Integers) -> Projection:
    """Fit on a sample of patches, scaled so that any encoder's output has the same spread.

    `owner` numbers each patch's slide. The principal components of a small sample would span its
    patches, and one may be a single odd slide. Those give way to random directions, with as much
    variance in all, which keep distances about as well and say nothing of any slide.
    """
    # A lab's own features may have any scale and offset, and are then stored in more bits.
    exact = torch.promote_types(sample.dtype, torch.float32)
    values, rng = sample.to(exact).numpy(), np.random.default_rng(0)
    mean, deviation = moments(values, np.bincount(owner)[owner])
    is_constant = deviation <= torch.finfo(sample.dtype).eps / 10 * np.abs(mean)
    deviation = np.where(is_constant, np.inf, coarse_scale(deviation + 1e-30))
    standard = _standardise(sample, mean, deviation).numpy()
    width = min(WIDTH, values.shape[1])
    loads, strengths, directions = randomized_svd(
        standard, min(width, len(values)), n_iter=2, random_state=0
    )
    is_kept = totals_by(owner, loads**2).max(axis=0) <= MAX_SLIDE_SHARE
    is_kept[len(values) // PATCHES_A_COMPONENT :] = False

    kept = directions[is_kept].T
    drawn = rng.standard_normal((len(mean), width - kept.shape[1]), np.float32)
    drawn = np.linalg.qr(np.hstack([kept, drawn]))[0][:, kept.shape[1] :]
    drawn *= np.linalg.norm(strengths[~is_kept]) / (np.linalg.norm(standard @ drawn) + 1e-6)
    scale = np.sqrt(np.sum(strengths**2) / len(sample) / WIDTH) or 1
    mean = coarse_mean(mean, np.where(is_constant, 0, deviation))
    return Projection(mean, deviation, np.ascontiguousarray(np.hstack([kept, drawn]) / scale, "f4"))


def _standardise(features: Tensor, mean: Floats, deviation: Floats) -> Tensor:
    centre = torch.from_numpy(mean)
    standard = features.to(torch.promote_types(features.dtype, centre.dtype), copy=True)
    standard.sub_(centre).div_(torch.from_numpy(deviation))
    return standard.clamp_(-MAX_DEVIATIONS, MAX_DEVIATIONS).float()
