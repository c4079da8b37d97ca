"""Slides a minute from file to features: `pathal import` beside LazySlide."""  # noqa: N999

import argparse
import shutil
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from benchmarks._biopsy_slides import BiopsyWriter
from benchmarks._giant_slides import MPP, add_tissue_option, mosaic
from benchmarks._lazyslide import PRESET, Tuning, slides_a_minute
from benchmarks._measuring import timed_import
from pathal.encoders.spec import EncodingSpec
from pathal_worker.cores import CORES
from pathal_worker.encoding.encoder import warm_encoder
from pathal_worker.encoding.pipeline import SlideRequest, process_slides
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.tissue.reading import read_patches

MIN_COSINE = 0.995
_QUICK = Tuning(processes=CORES, batch_size=6, bfloat16=True, channels_last=True, tissue_level=-1)
TUNINGS = (
    _QUICK,
    replace(_QUICK, batch_size=12),
    replace(_QUICK, bfloat16=False),
    replace(_QUICK, processes=1),
)
DEFAULT_SETTINGS_SLIDES = 3


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks import", description=__doc__)
    add_tissue_option(parser)
    parser.add_argument("--slides", type=int, default=30)
    options = parser.parse_args(arguments)
    tunings = [*TUNINGS, *([replace(_QUICK, compile=True)] if shutil.which("c++") else [])]
    with tempfile.TemporaryDirectory() as name:
        scratch, writer = Path(name), BiopsyWriter(mosaic(options.tissue))
        warm_up, *_ = writer.write_cohort(scratch / "warm-up", range(4))
        paths = writer.write_cohort(scratch / "slides", range(4, 4 + options.slides))
        timed_import(scratch / "home", scratch / "warm-up")
        speed = 60 * len(paths) / timed_import(scratch / "home", scratch / "slides")
        as_it_comes = slides_a_minute(Tuning(), paths[:DEFAULT_SETTINGS_SLIDES], warm_up)
        tuned = {tuning: slides_a_minute(tuning, paths, warm_up) for tuning in tunings}
        cosine = _lowest_cosine(paths, FeatureStore(scratch / "home" / "features"))
    if cosine < MIN_COSINE:
        raise RuntimeError(f"A patch's features have a cosine similarity of only {cosine:.4f}.")
    best = max(tuned.values())
    return {
        "ratio": round(speed / best, 2),
        "ratio_to_defaults": round(speed / as_it_comes, 2),
        "slides_a_minute": round(speed, 1),
        "lazyslide": [
            asdict(tuning) | {"slides_a_minute": round(each, 1)}
            for tuning, each in ({Tuning(): as_it_comes} | tuned).items()
        ],
        "lowest_cosine": round(cosine, 5),
        "summary": (
            f"{speed / best:.1f}×: {speed:.0f} slides a minute, and LazySlide {best:.0f} at its "
            f"best ({as_it_comes:.0f} by default). Lowest cosine similarity {cosine:.4f}."
        ),
    }


def _lowest_cosine(paths: list[Path], store: FeatureStore) -> float:
    """The two choose different patches, so pathal reads and encodes LazySlide's choice too."""
    spec, cosines = EncodingSpec(), []
    side = round(spec.patch_size_um / MPP)
    for own in process_slides([SlideRequest(path) for path in paths], spec, store):
        theirs = np.load(own.request.path.with_suffix(".npz"))
        assert own.feature_key
        if not len(store.read(own.feature_key)) == len(theirs["features"]) == PRESET.max_patches:
            raise RuntimeError("The two did not encode the same number of patches.")
        boxes = [(x, y, side) for x, y in theirs["corners"][::9].tolist()]
        pixels = read_patches(own.request.path, boxes, spec.patch_size_px)
        features = torch.tensor(warm_encoder(spec.encoder).encode(pixels)).float()
        cosines.append(cosine_similarity(features, torch.tensor(theirs["features"][::9])).min())
    return float(torch.stack(cosines).min())
