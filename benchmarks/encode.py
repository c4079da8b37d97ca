"""Patches a second: an encoder in pathal beside timm at its best precision and batch size."""

import argparse
import copy
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch.nn.functional import cosine_similarity

from benchmarks._tissue import add_images_option, read_sample
from pathal.core.encoders.presets import DEFAULT_ENCODER, PRESETS, Preset
from pathal_worker.cores import FAST_FLOAT
from pathal_worker.encoding.encoder import WAITING_BYTES, warm_encoder
from pathal_worker.encoding.networks import load_network
from pathal_worker.encoding.pipeline import PIXELS_PER_PART
from pathal_worker.encoding.pooling import pool
from pathal_worker.gpu import DEVICE, ON_GPU

# Largest first: once the allocator has grown, small batches are much faster.
BATCH_SIZES = (1024, 512, 256, 128) if ON_GPU else (16, 8, 4, 2, 1)
PRECISIONS = dict.fromkeys(
    (torch.float32, torch.float16, torch.bfloat16) if ON_GPU else (torch.float32, FAST_FLOAT)
)
TRIAL_PATCHES = 4 * max(BATCH_SIZES)
REPEATS = 5 if ON_GPU else 1
MIN_COSINE = 0.995

Encode = Callable[[np.ndarray], np.ndarray]


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks encode", description=__doc__)
    add_images_option(parser)
    parser.add_argument("--patches", type=int, default=1440, help="A GPU takes them eight times.")
    parser.add_argument("--encoder", choices=PRESETS, default=DEFAULT_ENCODER)
    options = parser.parse_args(arguments)
    preset = PRESETS[options.encoder]
    patches, labels = read_sample(options.manifest, options.patches, preset.patch_size_px)
    workload = np.tile(patches, (8 if ON_GPU else 1, 1, 1, 1))

    torch.backends.cudnn.benchmark = True
    plain = _plain_encoders(preset)
    trials = {name: _speed(encode, workload[:TRIAL_PATCHES]) for name, encode in plain.items()}
    best = max(trials, key=trials.__getitem__)
    plain_speed = _speed(plain[best], workload)
    expected = next(iter(plain.values()))(patches)  # In float32.
    torch.backends.cudnn.benchmark = False
    speed = _speed(partial(_encode_as_slides, preset), workload)
    features = _encode_as_slides(preset, patches)

    cosine = float(cosine_similarity(torch.tensor(features).float(), torch.tensor(expected)).min())
    if cosine < MIN_COSINE:
        raise RuntimeError(f"A patch's features have a cosine similarity of only {cosine:.4f}.")
    accuracy, plain_accuracy = (_accuracy(each, labels) for each in (features, expected))
    return {
        "ratio": round(speed / plain_speed, 2),
        "patches_a_second": {"pathal": round(speed, 1), "timm": round(plain_speed, 1)},
        "timm_trials": {name: round(each, 1) for name, each in trials.items()},
        "lowest_cosine": round(cosine, 5),
        "accuracy": {"pathal": round(accuracy, 4), "timm": round(plain_accuracy, 4)},
        "summary": (
            f"{speed / plain_speed:.1f}×: {speed:.0f} patches a second, and timm {plain_speed:.0f} "
            f"in {best}. Lowest cosine similarity with float32 {cosine:.4f}. Accuracy of a linear "
            f"classifier {accuracy:.3f}, and {plain_accuracy:.3f} on timm's float32 features."
        ),
    }


def _plain_encoders(preset: Preset) -> dict[str, Encode]:
    network: Any = load_network(preset.name)
    network.to(DEVICE, memory_format=torch.channels_last)
    cast = {precision: copy.deepcopy(network).to(precision) for precision in PRECISIONS}
    return {
        f"{precision}, batches of {size}": partial(_encode_plainly, preset, cast[precision], size)
        for precision, size in product(PRECISIONS, BATCH_SIZES)
    }


def _speed(encode: Encode, patches: np.ndarray) -> float:
    def seconds() -> float:
        started = time.perf_counter()
        encode(patches)
        return time.perf_counter() - started

    encode(patches if ON_GPU else patches[: max(BATCH_SIZES)])  # Kernels are built on first use.
    return len(patches) / statistics.median(seconds() for _ in range(REPEATS))


def _encode_as_slides(preset: Preset, patches: np.ndarray) -> np.ndarray:
    """No more at a time than an import hands over."""
    step = max(WAITING_BYTES, 3 * PIXELS_PER_PART) // patches[0].nbytes
    encoder = warm_encoder(preset.name)
    starts = range(0, len(patches), step)
    return np.concatenate([encoder.encode(patches[start : start + step]) for start in starts])


@torch.inference_mode()
def _encode_plainly(
    preset: Preset, network: torch.nn.Module, batch_size: int, patches: np.ndarray
) -> np.ndarray:
    mean, std = (torch.tensor(x, device=DEVICE).view(3, 1, 1) for x in (preset.mean, preset.std))
    precision, rows = next(network.parameters()).dtype, []
    for batch in torch.from_numpy(patches).split(batch_size):
        pixels = batch.pin_memory().cuda(non_blocking=True) if ON_GPU else batch
        images = (pixels.permute(0, 3, 1, 2) / 255 - mean) / std
        rows.append(pool(network, images.to(precision), preset.pooling))
    return torch.cat(rows).cpu().numpy()


def _accuracy(features: np.ndarray, labels: np.ndarray) -> float:
    classifier = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    folds = RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=0)
    with threadpool_limits(1):  # More threads only slow it down.
        return float(
            cross_val_score(classifier, features.astype(np.float32), labels, cv=folds).mean()
        )
