"""LazySlide from file to features, with pathal's default encoder and number of patches."""

import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import lazyslide
import numpy as np
import timm
import torch
from torchvision.transforms import v2
from wsidata import open_wsi

from pathal.encoders.presets import DEFAULT_ENCODER, PRESETS
from pathal_worker.cores import CORES
from pathal_worker.encoding.pooling import pool

PRESET = PRESETS[DEFAULT_ENCODER]
_TRANSFORM = v2.Compose(
    [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(PRESET.mean, PRESET.std)]
)


@dataclass(frozen=True)
class Tuning:
    """LazySlide's defaults, unless changed."""

    processes: int = 1  # They share out the slides and the cores.
    batch_size: int = 32
    bfloat16: bool = False
    channels_last: bool = False
    tissue_level: int | str = "auto"
    compile: bool = False


def slides_a_minute(tuning: Tuning, paths: Sequence[Path], warm_up: Path) -> float:
    """Leaves a .npz beside each slide. Starting up is not timed."""
    context = get_context("spawn")
    ready = context.Barrier(tuning.processes)
    with ProcessPoolExecutor(tuning.processes, context, _start, (tuning, warm_up, ready)) as pool:
        list(pool.map(abs, range(tuning.processes)))
        started = time.perf_counter()
        list(pool.map(partial(_save_features, tuning), paths))
        return 60 * len(paths) / (time.perf_counter() - started)


def _start(tuning: Tuning, warm_up: Path, ready: Any) -> None:
    torch.set_num_threads(CORES // tuning.processes)
    _features(tuning, warm_up)
    ready.wait()


def _save_features(tuning: Tuning, path: Path) -> None:
    # Far quicker than its own store.
    features, corners = _features(tuning, path)
    np.savez(path.with_suffix(".npz"), features=features, corners=corners)


def _features(tuning: Tuning, path: Path) -> tuple[np.ndarray, np.ndarray]:
    slide = open_wsi(path, store=None, reader="openslide")
    lazyslide.pp.find_tissues(slide, level=tuning.tissue_level)
    lazyslide.pp.tile_tissues(slide, PRESET.patch_size_px, mpp=PRESET.patch_mpp)
    slide.shapes["tiles"] = tiles = slide.shapes["tiles"].iloc[: PRESET.max_patches]
    features = lazyslide.tl.feature_extraction(
        slide,
        _model(tuning),
        model_name="features",
        transform=_TRANSFORM,
        amp=tuning.bfloat16,
        autocast_dtype=torch.bfloat16,
        batch_size=tuning.batch_size,
        pbar=False,
        return_features=True,
    )
    slide.close()
    return features, tiles.bounds[["minx", "miny"]].to_numpy(dtype=int)


@cache
def _model(tuning: Tuning) -> Any:
    model = _Pooled(torch.channels_last if tuning.channels_last else torch.contiguous_format)
    return torch.compile(model, options={"freezing": True}) if tuning.compile else model


class _Pooled(torch.nn.Module):
    def __init__(self, layout: torch.memory_format) -> None:
        super().__init__()
        self.layout = layout
        self.network: Any = timm.create_model(PRESET.source, pretrained=True, num_classes=0)
        self.network.to(memory_format=layout)
        self.eval()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return pool(self.network, images.contiguous(memory_format=self.layout), PRESET.pooling)
