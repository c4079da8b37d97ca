"""Running a frozen network over patches."""

import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from pathal.core.encoders.presets import Preset, find_preset
from pathal.core.errors import PathalError
from pathal.core.machine import HAS_GPU_DRIVER
from pathal.sources.imaging.slide import Pixels
from pathal_worker.encoding.on_onnx import kept, kept_at
from pathal_worker.encoding.runtime import Forward
from pathal_worker.encoding.store import Features
from pathal_worker.encoding.weights import weights_identity

if TYPE_CHECKING:
    from pathal_worker.encoding.conversion import LoadedNetwork

# Images wait until they fill a few batches.
WAITING_BYTES = (64 if HAS_GPU_DRIVER else 4) * 2**20

# Threads take turns: torch converts one network at a time, and replays one batch at a time.
_turn = threading.Lock()


class Encoder:
    """A network, on the runtime that suits it and the hardware.

    torch and timm take 0.8 GB and several seconds, so they are imported only if they are needed.
    """

    def __init__(
        self, identity: str, load: Callable[[], Any], preset: Preset | None = None
    ) -> None:
        self._identity, self._load, self._preset = identity, load, preset
        self._by_side: dict[int, Forward] = {}

    def encode(self, patches: Pixels) -> Features:
        """[n, side, side, 3] to [n, dimension]. A row does not depend on the other patches."""
        with _turn:
            features = self._forward_for(patches.shape[1])(patches).astype(np.float16)
        if not np.isfinite(features).all():
            raise PathalError("The encoder gave features that are not finite. Check its weights.")
        return features

    def _forward_for(self, side_px: int) -> Forward:
        if side_px not in self._by_side:
            path = kept_at(self._identity, side_px)
            converted = None if HAS_GPU_DRIVER else kept(path, side_px)
            self._by_side[side_px] = converted or self._network.forward_for(side_px, path)
        return self._by_side[side_px]

    @cached_property
    def _network(self) -> "LoadedNetwork":
        from pathal_worker.encoding.conversion import LoadedNetwork

        return LoadedNetwork(self._load(), self._preset)


def warm_encoder(encoder: str) -> Encoder:
    """The same object for as long as the same encoder is asked for."""
    return _encoder(encoder, weights_identity(encoder))


@lru_cache(maxsize=1)
def _encoder(encoder: str, identity: str) -> Encoder:
    def load() -> Any:
        from pathal_worker.encoding.networks import load_network

        return load_network(encoder)

    return Encoder(identity, load, find_preset(encoder))
