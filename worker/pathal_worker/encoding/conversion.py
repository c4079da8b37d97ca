"""Choosing a loaded network's runtime. Converting it to ONNX takes seconds, so that is kept."""

import json
import logging
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import torch

from pathal.core.encoders.presets import Preset
from pathal.core.errors import PathalError
from pathal.core.files import write_whole
from pathal_worker.encoding.blocked_layout import keep_blocked
from pathal_worker.encoding.on_onnx import kept, on_onnx
from pathal_worker.encoding.on_torch import on_torch
from pathal_worker.encoding.pooling import PooledNetwork
from pathal_worker.encoding.runtime import Forward, probe
from pathal_worker.gpu import ON_GPU

# An ONNX file holds 2 GB at most, and converting takes several times its size in memory.
MAX_PARAMETERS = 250_000_000
# Kept for a network that cannot be converted, so that no later start tries again.
_UNCONVERTIBLE = b"unconvertible"

logger = logging.getLogger(__name__)


class LoadedNetwork:
    def __init__(self, network: Any, preset: Preset | None) -> None:
        self._network = PooledNetwork(network, preset)
        # A transformer is nearly all matrix products, which torch does as fast, and in bfloat16.
        self._suits_torch = bool(ON_GPU or self._network.fixed_px)

    def forward_for(self, side_px: int, path: Path) -> Forward:
        """`path` is where its conversion for that size is kept."""
        is_large = sum(weight.numel() for weight in self._network.parameters()) > MAX_PARAMETERS
        if self._suits_torch or is_large:
            return self._on_torch
        return kept(path, side_px) or _converted(self._network, side_px, path) or self._on_torch

    @cached_property
    def _on_torch(self) -> Forward:
        return on_torch(self._network, may_shorten=self._suits_torch)


def _converted(network: PooledNetwork, side_px: int, path: Path) -> Forward | None:
    with suppress(OSError):
        if path.read_bytes() == _UNCONVERTIBLE:
            logger.warning("The encoder will run on torch. To try ONNX again, delete %s.", path)
            return None
    try:
        graph = _convert(network, side_px, path.stem)
        forward = on_onnx(graph, path.stem, side_px)
    except Exception as error:  # noqa: BLE001
        cause = str(error).partition("\n")[0]
        logger.warning("The encoder will run on torch, as it does not convert to ONNX: %s", cause)
        graph, forward = _UNCONVERTIBLE, None
    try:
        write_whole(path, graph)
    except PathalError as error:
        logger.warning("The encoder will be converted again at each start. %s", error)
    return forward


def _convert(network: PooledNetwork, side_px: int, key: str) -> bytes:
    patch = torch.tensor(probe(side_px))
    with catch_warnings(action="ignore"):
        program = torch.onnx.export(network, (patch,), input_names=["patch"], verbose=False)
    assert program
    program.model.metadata_props[key] = json.dumps(network(patch)[0].tolist())
    model = program.model_proto
    keep_blocked(model.graph)
    return bytes(model.SerializeToString())
