"""Using every core of a CPU, by giving each whole tasks of its own.

Threads that share one operation wait for each other at its end, all but stop when anything else
wants one of their cores, and add up in an order that depends on their number.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from pathal.core.machine import CORES
from pathal_worker.lookahead import drawn_ahead

# Where the processor has bfloat16, its matrix products are about four times as fast.
FAST_FLOAT = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32

Item = TypeVar("Item")
Result = TypeVar("Result")


def _keep_to_one_core() -> None:
    torch.set_num_threads(1)
    threadpool_limits(1, "openmp")


_lanes = ThreadPoolExecutor(CORES, "lane", _keep_to_one_core)
# Apart from the lanes, which its tasks may wait for. They must not wait for each other.
_aside = ThreadPoolExecutor(CORES, "aside", _keep_to_one_core)


def on_all_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`. No more than two items a core are in memory."""
    started = (_lanes.submit(function, item) for item in items)
    return (each.result() for each in drawn_ahead(started, 2 * CORES))


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, for a few tasks that may themselves use `on_all_cores`."""
    return list(_aside.map(function, items))


def on_device(
    device: torch.device, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """A GPU takes one item at a time, and has its own queue."""
    return on_all_cores(function, items) if device.type == "cpu" else map(function, items)


def joined(results: Iterable[Sequence[Tensor]]) -> list[Tensor]:
    """The results' first tensors end to end, their second, and so on."""

    def join(group: list[Sequence[Tensor]]) -> list[Tensor]:
        return [torch.cat(parts) for parts in zip(*group, strict=True)]

    # A few at a time: each small result pins the memory that its task worked in.
    results = iter(results)
    return join([join(group) for group in iter(lambda: list(islice(results, 16)), [])])


@contextmanager
def meanwhile(task: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Run `task` beside the block, which ends once both have."""
    started = _aside.submit(task)
    try:
        yield started
    finally:
        wait([started])
    started.result()
