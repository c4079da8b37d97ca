"""Wide encoder features, standardised and reduced to their principal components."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from pathal.errors import PathalError
from pathal_worker.learning.state import Floats

WIDTH = 256
# A channel that is nearly dead in the sample must not be able to drown the others later.
MAX_DEVIATIONS = 6


@dataclass(frozen=True, eq=False)
class Projection:
    mean: Floats
    deviation: Floats
    components: Floats

    def apply(self, features: NDArray[np.floating]) -> NDArray[np.float16]:
        """[patches, encoder width] to [patches, at most WIDTH], each row on its own."""
        if features.shape[1] != len(self.mean):
            raise PathalError(
                f"The model takes {len(self.mean)} features a patch, but these slides have "
                f"{features.shape[1]}. Encode them with the settings that it was trained on."
            )
        standard = _standardise(features, self.mean, self.deviation)
        return (standard @ self.components).astype(np.float16)


def fit_projection(sample: NDArray[np.floating]) -> Projection:
    """Fit on a sample of patches, scaled so that any encoder's output has the same spread."""
    mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    deviation = sample.astype(np.float32).std(axis=0)
    deviation[deviation <= 1e-4 * np.abs(mean)] = np.inf
    standard = _standardise(sample, mean, deviation)
    width = min(WIDTH, *sample.shape)
    _, strengths, directions = randomized_svd(standard, width, n_iter=2, random_state=0)
    scale = np.sqrt(np.sum(strengths**2) / len(sample) / WIDTH) or 1
    return Projection(mean, deviation, np.ascontiguousarray(directions.T / scale, np.float32))


def _standardise(features: NDArray[np.floating], mean: Floats, deviation: Floats) -> Floats:
    standard = features.astype(np.float32)
    standard -= mean
    standard /= deviation
    return standard.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS, out=standard)
