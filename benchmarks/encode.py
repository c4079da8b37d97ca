"""Patches a second: an encoder in pathal beside plain float32 timm at its best batch size."""

import argparse
import time
from collections.abc import Callable
from functools import partial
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
from pathal_worker.encoding.encoder import WAITING_BYTES, warm_encoder
from pathal_worker.encoding.networks import load_network
from pathal_worker.encoding.pipeline import PIXELS_PER_PART
from pathal_worker.encoding.pooling import pool
from pathal_worker.gpu import DEVICE, ON_GPU

# Largest first: once the allocator has grown, small batches are much faster.
BATCH_SIZES = (512, 256, 128, 64, 32) if ON_GPU else (32, 16, 8, 4, 2, 1)
TRIAL_PATCHES = (4 if ON_GPU else 2) * max(BATCH_SIZES)
MIN_COSINE = 0.995


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks encode", description=__doc__)
    add_images_option(parser)
    parser.add_argument("--patches", type=int, default=1440)
    parser.add_argument("--encoder", choices=PRESETS, default=DEFAULT_ENCODER)
    options = parser.parse_args(arguments)
    preset = PRESETS[options.encoder]
    patches, labels = read_sample(options.manifest, options.patches, preset.patch_size_px)

    network = load_network(preset.name).to(DEVICE)
    torch.backends.cudnn.benchmark = True
    plain = {size: partial(_encode_plainly, preset, network, size) for size in BATCH_SIZES}
    trials = {size: _timed(plain[size], patches[:TRIAL_PATCHES])[0] for size in BATCH_SIZES}
    best = max(trials, key=trials.__getitem__)
    plain_speed, expected = _timed(plain[best], patches)
    torch.backends.cudnn.benchmark = False
    speed, features = _timed(partial(_encode_as_slides, preset), patches)

    cosine = float(cosine_similarity(torch.tensor(features).float(), torch.tensor(expected)).min())
    if cosine < MIN_COSINE:
        raise RuntimeError(f"A patch's features have a cosine similarity of only {cosine:.4f}.")
    accuracy, plain_accuracy = (_accuracy(each, labels) for each in (features, expected))
    return {
        "ratio": round(speed / plain_speed, 2),
        "patches_a_second": {"pathal": round(speed, 1), "timm": round(plain_speed, 1)},
        "timm_by_batch_size": {size: round(each, 1) for size, each in trials.items()},
        "lowest_cosine": round(cosine, 5),
        "accuracy": {"pathal": round(accuracy, 4), "timm": round(plain_accuracy, 4)},
        "summary": (
            f"{speed / plain_speed:.1f}×: {speed:.0f} patches a second, and timm {plain_speed:.0f} "
            f"in batches of {best}. Lowest cosine similarity {cosine:.4f}. Accuracy of a linear "
            f"classifier {accuracy:.3f}, and {plain_accuracy:.3f} on timm's features."
        ),
    }


def _timed(
    encode: Callable[[np.ndarray], np.ndarray], patches: np.ndarray
) -> tuple[float, np.ndarray]:
    # Kernels are built on first use.
    encode(patches if ON_GPU else patches[: max(BATCH_SIZES)])
    started = time.perf_counter()
    features = encode(patches)
    return len(patches) / (time.perf_counter() - started), features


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
    rows = []
    for batch in torch.from_numpy(patches).split(batch_size):
        pixels = batch.pin_memory().cuda(non_blocking=True) if ON_GPU else batch
        images = pixels.permute(0, 3, 1, 2).contiguous() / 255
        rows.append(pool(network, (images - mean) / std, preset.pooling))
    return torch.cat(rows).cpu().numpy()


def _accuracy(features: np.ndarray, labels: np.ndarray) -> float:
    classifier = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
    folds = RepeatedStratifiedKFold(n_splits=4, n_repeats=2, random_state=0)
    with threadpool_limits(1):  # More threads only slow it down.
        return float(
            cross_val_score(classifier, features.astype(np.float32), labels, cv=folds).mean()
        )
