"""Running a frozen network over patches."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from pathal.core.encoders.presets import Preset, find_preset
from pathal.core.errors import PathalError
from pathal.sources.imaging.slide import Pixels
from pathal_worker.cores import on_device
from pathal_worker.encoding.networks import load_network, weights_identity
from pathal_worker.encoding.on_onnx import on_onnx
from pathal_worker.encoding.on_torch import on_torch
from pathal_worker.encoding.pooling import Forward, PooledNetwork
from pathal_worker.encoding.store import Features
from pathal_worker.gpu import DEVICE, ON_GPU

GPU_BATCH_PIXELS = 64 * 256**2
# Images wait until they fill a few batches.
WAITING_BYTES = (64 if ON_GPU else 4) * 2**20

# Threads take turns: torch converts one network at a time, and replays one batch at a time.
_turn = threading.Lock()


class Encoder:
    """A network, on the runtime that suits it and the hardware."""

    def __init__(self, network: Any, preset: Preset | None = None) -> None:
        self._network = PooledNetwork(network, preset)
        # A transformer is nearly all matrix products, which torch does as fast, and in bfloat16.
        self._on_torch = on_torch(self._network) if ON_GPU or self._network.fixed_px else None
        self._by_side: dict[int, Forward] = {}

    def encode(self, patches: Pixels) -> Features:
        """[n, side, side, 3] to [n, dimension]. A row does not depend on the other patches."""
        count, side = patches.shape[:2]
        # A CPU's kernels round the end of a batch differently, so each patch goes alone.
        size = max(1, GPU_BATCH_PIXELS // (self._network.fixed_px or side) ** 2) if ON_GPU else 1

        def encode_batch(start: int) -> Features:
            # A GPU's are chosen by the batch's shape, so a short one is filled with its last patch.
            batch = patches.take(range(start, start + size), axis=0, mode="clip")
            return forward(batch).astype(np.float16)

        with _turn:
            forward = self._forward_for(side)
            batches = list(on_device(DEVICE, encode_batch, range(0, count, size)))
        features = np.concatenate(batches)[:count]
        if not np.isfinite(features).all():
            raise PathalError("The encoder gave features that are not finite. Check its weights.")
        return features

    def _forward_for(self, side_px: int) -> Forward:
        if side_px not in self._by_side:
            self._by_side[side_px] = self._on_torch or on_onnx(self._network, side_px)
        return self._by_side[side_px]


def warm_encoder(encoder: str) -> Encoder:
    """The same object for as long as the same encoder is asked for."""
    return _load(encoder, weights_identity(encoder))


@lru_cache(maxsize=1)
def _load(encoder: str, _identity: str) -> Encoder:
    return Encoder(load_network(encoder), find_preset(encoder))
