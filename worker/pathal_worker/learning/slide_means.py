"""Each slide's mean features, noted in passing, so that no file is read again for them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from pathal_worker.encoding.store import Features, FeatureStore
from pathal_worker.learning.familiarity import Points

PATCHES_AVERAGED = 256


class AveragingStore(FeatureStore):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._means: dict[str, Features] = {}

    def read(self, feature_key: str) -> Features:
        features = super().read(feature_key)
        if feature_key not in self._means:
            some = features[:: 1 + len(features) // PATCHES_AVERAGED]
            self._means[feature_key] = torch.from_numpy(some).mean(dim=0).numpy()
        return features

    def means(self, feature_keys: Sequence[str]) -> Points:
        for key in set(feature_keys) - self._means.keys():
            self.read(key)
        return np.stack([self._means[key] for key in feature_keys])
