"""Random streams that depend on nothing but a round's seed and their own name."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def stream(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


@contextmanager
def torch_seeded(rng: np.random.Generator) -> Iterator[None]:
    """Lend torch's generators to this block, since layers take no generator of their own."""
    seed = draw_seed(rng)
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


def at_most(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """All of `rows`, or a random `count` of them in their order."""
    return rows if len(rows) <= count else rows[np.sort(rng.choice(len(rows), count, False))]
