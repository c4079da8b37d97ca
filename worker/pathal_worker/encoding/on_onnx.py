"""Running a network on ONNX Runtime. Converting it takes seconds, so the result is kept."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path
from warnings import catch_warnings

import numpy as np
import onnxruntime
import torch
from huggingface_hub import constants
from numpy.typing import NDArray

from pathal.core.errors import PathalError
from pathal.core.files import write_whole
from pathal.sources.imaging.slide import Pixels
from pathal_worker.encoding.pooling import Forward, PooledNetwork, probe

# An ONNX file holds 2 GB at most, and converting takes several times its size in memory.
MAX_PARAMETERS = 250_000_000
MAX_RELATIVE_ERROR = 1e-4
# Kept for a network that cannot be converted, so that no later start tries again.
_UNCONVERTIBLE = b"unconvertible"

logger = logging.getLogger(__name__)


def on_onnx(network: PooledNetwork, side_px: int) -> Forward:
    """For one patch of that size, on the calling thread. What does not convert runs as it is."""
    return _converted(network, side_px) or (lambda patch: network(torch.tensor(patch)).numpy())


def _converted(network: PooledNetwork, side_px: int) -> Forward | None:
    """A kept conversion is used only if it agrees with the network, so damage heals."""
    if sum(weight.numel() for weight in network.parameters()) > MAX_PARAMETERS:
        return None
    path = _kept_at(network, side_px)
    with suppress(Exception):  # ONNX Runtime's errors share no other base.
        if (kept := path.read_bytes()) != _UNCONVERTIBLE:
            return _load(kept, network, side_px)
        logger.warning("The encoder will run on torch. To try ONNX again, delete %s.", path)
        return None
    try:
        graph = _convert(network, side_px)
        forward = _load(graph, network, side_px)
    except Exception as error:  # noqa: BLE001
        cause = str(error).partition("\n")[0]
        logger.warning("The encoder will run on torch, as it does not convert to ONNX: %s", cause)
        graph, forward = _UNCONVERTIBLE, None
    try:
        write_whole(path, graph)
    except PathalError as error:
        logger.warning("The encoder will be converted again at each start. %s", error)
    return forward


def _kept_at(network: PooledNetwork, side_px: int) -> Path:
    """Beside the downloaded weights, under a hash of all that went into it."""
    digest = hashlib.sha256(f"{torch.__version__} {side_px} {network.pooling} {network}".encode())
    for weight in network.state_dict().values():
        digest.update(weight.numpy().tobytes())
    return Path(constants.HF_ASSETS_CACHE, "pathal", f"{digest.hexdigest()}.onnx")


def _convert(network: PooledNetwork, side_px: int) -> bytes:
    with catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network, (probe(side_px),), input_names=["patch"], verbose=False
        )
    assert program
    return bytes(program.model_proto.SerializeToString())


def _load(graph: bytes, network: PooledNetwork, side_px: int) -> Forward:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def forward(patch: Pixels) -> NDArray[np.float32]:
        return np.asarray(session.run(None, {"patch": patch})[0])

    patch = probe(side_px)
    expected = network(patch).numpy()
    error = np.linalg.norm(forward(patch.numpy()) - expected) / np.linalg.norm(expected)
    if not error <= MAX_RELATIVE_ERROR:
        raise ValueError("Its features would differ.")
    return forward
