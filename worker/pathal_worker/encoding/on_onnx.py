"""Running a converted network on ONNX Runtime, which needs neither torch nor timm."""

import json
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import constants
from numpy.typing import NDArray

from pathal.core.encoders.feature_files import FORMAT_VERSION
from pathal.core.machine import CORES
from pathal.sources.imaging.slide import Pixels
from pathal_worker.encoding.runtime import Forward, probe
from pathal_worker.encoding.store import make_key

MAX_RELATIVE_ERROR = 1e-4
# Raise it when a network would be converted to another graph.
GRAPH_VERSION = 2

_lanes = ThreadPoolExecutor(CORES, "onnx")


def kept_at(identity: str, side_px: int) -> Path:
    """Beside the downloaded weights, which are known as the feature store knows them."""
    key = make_key(identity, side_px, FORMAT_VERSION, GRAPH_VERSION, version("torch"))
    return Path(constants.HF_ASSETS_CACHE, "pathal", f"{key}.onnx")


def kept(path: Path, side_px: int) -> Forward | None:
    try:
        return on_onnx(path.read_bytes(), path.stem, side_px)
    except Exception:  # noqa: BLE001 (ONNX Runtime's errors share no other base)
        return None


def on_onnx(graph: bytes, key: str, side_px: int) -> Forward:
    """A graph holds what torch made of the probe, under its key, and must agree with that."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def encode(patch: Pixels) -> NDArray[np.float32]:
        return np.asarray(session.run(None, {"patch": patch[None]})[0][0])

    expected = np.array(json.loads(session.get_modelmeta().custom_metadata_map[key]))
    error = np.linalg.norm(encode(probe(side_px)[0]) - expected) / np.linalg.norm(expected)
    if not error <= MAX_RELATIVE_ERROR:
        raise ValueError("Its features would differ.")
    return lambda patches: np.stack(list(_lanes.map(encode, patches)))
