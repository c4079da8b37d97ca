"""Wide encoder features, standardised and reduced to their principal components."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from pathal.core.errors import PathalError
from pathal_worker.cores import FAST_FLOAT
from pathal_worker.learning.state import Floats

WIDTH = 256
# A channel that is nearly dead in the sample must not be able to drown the others later.
MAX_DEVIATIONS = 6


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


def fit_projection(sample: Tensor) -> Projection:
    """Fit on a sample of patches, scaled so that any encoder's output has the same spread."""
    values = sample.float().numpy()
    mean, deviation = values.mean(axis=0, dtype=np.float64).astype(np.float32), values.std(axis=0)
    deviation[deviation <= 1e-4 * np.abs(mean)] = np.inf
    standard = _standardise(sample, mean, deviation).numpy()
    width = min(WIDTH, *sample.shape)
    _, strengths, directions = randomized_svd(standard, width, n_iter=2, random_state=0)
    scale = np.sqrt(np.sum(strengths**2) / len(sample) / WIDTH) or 1
    return Projection(mean, deviation, np.ascontiguousarray(directions.T / scale, np.float32))


def _standardise(features: Tensor, mean: Floats, deviation: Floats) -> Tensor:
    standard = features.to(torch.float32, copy=True)
    standard.sub_(torch.from_numpy(mean)).div_(torch.from_numpy(deviation))
    return standard.clamp_(-MAX_DEVIATIONS, MAX_DEVIATIONS)
