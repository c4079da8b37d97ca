"""Replaying a network's hundreds of small kernels as one launch.

A modern GPU finishes them faster than Python can start them.
"""

from collections.abc import Callable
from typing import Any
from warnings import catch_warnings

import torch
from torch import Tensor, nn
from torch.func import functional_call


def replayed(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Recorded once for each shape of its first argument.

    The recordings share their memory, so a call's backward pass must come before the next call,
    and threads must take turns.
    """
    recordings: dict[torch.Size, Any] = {}
    memory = torch.cuda.graph_pool_handle()

    def replay(batch: Tensor, *weights: Tensor) -> Tensor:
        batch = batch.cuda(non_blocking=True)
        if batch.shape not in recordings:
            # Aliases, or the recording's stream would stay tied to the weights' gradients.
            samples = batch.clone(), *(weight.detach().requires_grad_() for weight in weights)
            # torch's own warm-up, on another stream, sets off its warning about streams.
            with catch_warnings(action="ignore", category=UserWarning):
                recordings[batch.shape] = torch.cuda.make_graphed_callables(
                    function, samples, allow_unused_input=True, pool=memory
                )
        result: Tensor = recordings[batch.shape](batch, *weights)
        return result.clone()

    return replay


def filled_up(batch: Tensor, step: int) -> Tensor:
    """On the GPU, with its own rows repeated up to a multiple of `step`.

    cuDNN takes up to ten seconds to plan for each new length.
    """
    rows = torch.arange(len(batch) + -len(batch) % step, device="cuda") % len(batch)
    return batch.cuda(non_blocking=True)[rows]


def replayed_in_training(module: nn.Module, step: int) -> Callable[[Tensor], Tensor]:
    """For batches of any length, which are filled up to a multiple of `step`."""
    weights = {name: each for name, each in module.named_parameters() if each.requires_grad}
    lengths_seen: set[int] = set()

    @replayed
    def forward(batch: Tensor, *values: Tensor) -> Tensor:
        output: Tensor = functional_call(module, dict(zip(weights, values, strict=True)), batch)
        return output

    def run(batch: Tensor) -> Tensor:
        count, batch = len(batch), filled_up(batch, step)
        if len(batch) not in lengths_seen:
            lengths_seen.add(len(batch))
            _leaving_no_trace(module, lambda: forward(batch, *weights.values()))
        return forward(batch, *weights.values())[:count]

    return run


def _leaving_no_trace(module: nn.Module, action: Callable[[], object]) -> None:
    """Recording runs the module, which must not count towards its statistics or random draws."""
    before = [buffer.clone() for buffer in module.buffers()]
    with torch.random.fork_rng([torch.cuda.current_device()]):
        action()
    for buffer, value in zip(module.buffers(), before, strict=True):
        buffer.copy_(value)
