"""Running a network on torch, in 16 bits where the hardware has them."""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from pathal.sources.imaging.slide import Pixels
from pathal_worker.cores import FAST_FLOAT, on_device
from pathal_worker.cuda_graphs import replayed
from pathal_worker.encoding.pooling import PooledNetwork
from pathal_worker.encoding.runtime import Forward, probe
from pathal_worker.gpu import DEVICE, ON_GPU

SHORT_FLOAT = torch.float16 if ON_GPU else FAST_FLOAT
MIN_SHORT_FLOAT_COSINE = 0.998
PROBE_PX = 128
GPU_BATCH_PIXELS = 64 * 256**2


def on_torch(network: PooledNetwork, *, may_shorten: bool = True) -> Forward:
    """The network is moved and cast, not copied."""
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    short = may_shorten and torch.float32 != SHORT_FLOAT and _bears_short_floats(network)
    if short:
        # Autocast would do this again for every batch.
        for layer in network.modules():
            if type(layer) in (nn.Conv2d, nn.Linear):
                layer.to(SHORT_FLOAT)
    forward = partial(_in_short_floats, network) if short else network.forward
    run = replayed(forward) if ON_GPU else forward

    def in_batches(patches: Pixels) -> NDArray[np.float32]:
        count, side = patches.shape[:2]
        # A CPU's kernels round the end of a batch differently, so each patch goes alone.
        size = max(1, GPU_BATCH_PIXELS // (network.fixed_px or side) ** 2) if ON_GPU else 1

        def encode(start: int) -> NDArray[np.float32]:
            # A GPU's are chosen by the batch's shape, so a short one is filled with its last patch.
            batch = patches.take(range(start, start + size), axis=0, mode="clip")
            return np.asarray(run(torch.tensor(batch)).cpu().numpy())

        return np.concatenate(list(on_device(DEVICE, encode, range(0, count, size))))[:count]

    return in_batches


def _in_short_floats(network: PooledNetwork, patches: Tensor) -> Tensor:
    with torch.autocast(DEVICE.type, SHORT_FLOAT, cache_enabled=False):
        features: Tensor = network(patches)
    return features


def _bears_short_floats(network: PooledNetwork) -> bool:
    patch = torch.tensor(probe(PROBE_PX), device=DEVICE)
    agreement = cosine_similarity(network(patch), _in_short_floats(network, patch))
    return bool(agreement >= MIN_SHORT_FLOAT_COSINE)
