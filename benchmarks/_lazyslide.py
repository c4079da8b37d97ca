"""LazySlide from file to features, with pathal's default network, patch size and scale."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import lazyslide
import numpy as np
import torch
from torchvision.transforms import v2
from wsidata import open_wsi

from benchmarks._processes import Time, timed
from pathal.core.encoders.presets import DEFAULT_ENCODER, PRESETS
from pathal.core.machine import CORES
from pathal_worker.cores import FAST_FLOAT
from pathal_worker.encoding.networks import load_network
from pathal_worker.encoding.pooling import pool

PRESET = PRESETS[DEFAULT_ENCODER]
_TRANSFORM = v2.Compose(
    [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(PRESET.mean, PRESET.std)]
)


@dataclass(frozen=True)
class Tuning:
    """LazySlide's defaults, unless changed."""

    process_a_core: bool = False  # Or else one process, with a thread for each.
    batch_size: int = 32
    bfloat16: bool = False
    channels_last: bool = False
    tissue_level: int | str = "auto"
    compile: bool = False


def tunings() -> list[Tuning]:
    """Those worth a trial. A processor without bfloat16 would take many minutes to imitate it."""
    quick = Tuning(process_a_core=True, batch_size=2, channels_last=True, tissue_level=-1)
    quickest = replace(quick, bfloat16=torch.bfloat16 == FAST_FLOAT)
    tried = [quick, quickest, replace(quickest, batch_size=6)]
    tried.append(replace(quickest, batch_size=6, process_a_core=False))
    if shutil.which("c++"):
        # In batches of one, because a slide's last batch would be compiled anew.
        tried += [replace(each, batch_size=1, compile=True) for each in (quick, quickest)]
    return list(dict.fromkeys(tried))


@dataclass(frozen=True)
class LazySlide:
    _processes: ProcessPoolExecutor
    _warm_up: Path

    def time(self, tuning: Tuning, paths: Sequence[Path]) -> Time:
        """Leaves a .npz beside each slide. Loading and compiling the network are not timed."""
        list(self._processes.map(partial(_warm_each, tuning), [self._warm_up] * CORES))
        shares = [[path] for path in paths] if tuning.process_a_core else [paths]
        return timed(lambda: list(self._processes.map(partial(_save_features, tuning), shares)))


@contextmanager
def started(warm_up: Path) -> Iterator[LazySlide]:
    context = get_context("spawn")
    with ProcessPoolExecutor(CORES, context, _start, (context.Barrier(CORES),)) as processes:
        yield LazySlide(processes, warm_up)


_all_warm: Any = None


def _start(barrier: Any) -> None:
    global _all_warm
    _all_warm = barrier


@cache
def _warm(tuning: Tuning, path: Path) -> None:
    _features(tuning, path)


def _warm_each(tuning: Tuning, path: Path) -> None:
    _warm(tuning, path)
    _all_warm.wait()  # So that no process takes two of these.


def _save_features(tuning: Tuning, paths: Sequence[Path]) -> None:
    for path in paths:
        features, corners = _features(tuning, path)
        # Far quicker than its own store.
        np.savez(path.with_suffix(".npz"), features=features, corners=corners)


def _features(tuning: Tuning, path: Path) -> tuple[np.ndarray, np.ndarray]:
    torch.set_num_threads(1 if tuning.process_a_core else CORES)
    slide = open_wsi(path, store=None, reader="openslide")
    lazyslide.pp.find_tissues(slide, level=tuning.tissue_level)
    lazyslide.pp.tile_tissues(slide, PRESET.patch_size_px, mpp=PRESET.patch_mpp)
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
    return features, slide.shapes["tiles"].bounds[["minx", "miny"]].to_numpy(dtype=int)


@cache
def _model(tuning: Tuning) -> Any:
    model = _Pooled(torch.channels_last if tuning.channels_last else torch.contiguous_format)
    return torch.compile(model, options={"freezing": True}) if tuning.compile else model


class _Pooled(torch.nn.Module):
    def __init__(self, layout: torch.memory_format) -> None:
        super().__init__()
        self.layout = layout
        self.network: Any = load_network(PRESET.name)
        self.network.to(memory_format=layout)
        self.eval()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return pool(self.network, images.contiguous(memory_format=self.layout), PRESET.pooling)
