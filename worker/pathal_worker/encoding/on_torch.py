"""Running a network on torch, in 16 bits where the hardware has them."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity

from pathal_worker.cores import FAST_FLOAT
from pathal_worker.cuda_graphs import replayed
from pathal_worker.encoding.pooling import Forward, PooledNetwork, probe
from pathal_worker.gpu import DEVICE, ON_GPU

SHORT_FLOAT = torch.float16 if ON_GPU else FAST_FLOAT
MIN_SHORT_FLOAT_COSINE = 0.998
PROBE_PX = 128


def on_torch(network: PooledNetwork) -> Forward:
    """For batches of any size. The network is moved and cast, not copied."""
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    short = torch.float32 != SHORT_FLOAT and _bears_short_floats(network)
    if short:
        # Autocast would do this again for every batch.
        for layer in network.modules():
            if type(layer) in (nn.Conv2d, nn.Linear):
                layer.to(SHORT_FLOAT)
    forward = partial(_in_short_floats, network) if short else network.forward
    run = replayed(forward) if ON_GPU else forward
    return lambda patches: run(torch.tensor(patches)).cpu().numpy()


def _in_short_floats(network: PooledNetwork, patches: Tensor) -> Tensor:
    with torch.autocast(DEVICE.type, SHORT_FLOAT, cache_enabled=False):
        features: Tensor = network(patches)
    return features


def _bears_short_floats(network: PooledNetwork) -> bool:
    patch = probe(PROBE_PX).to(DEVICE)
    agreement = cosine_similarity(network(patch), _in_short_floats(network, patch))
    return bool(agreement >= MIN_SHORT_FLOAT_COSINE)
