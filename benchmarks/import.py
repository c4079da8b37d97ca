"""mm² of tissue a second, from file to features: `pathal import` beside LazySlide."""  # noqa: N999

import argparse
import os
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from benchmarks import _workers
from benchmarks._biopsy_slides import TILE_MM2, TILE_PX, BiopsyWriter, core, resection
from benchmarks._giant_slides import MPP, add_tissue_option, mosaic
from benchmarks._measuring import import_folder, pathal
from benchmarks._processes import Time, peak_gb, timed
from pathal.core.encoders.presets import DEFAULT_ENCODER
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.machine import CORES
from pathal.core.slide_facts import SlideRequest
from pathal_worker.encoding.encoder import warm_encoder
from pathal_worker.encoding.pipeline import process_slides
from pathal_worker.encoding.runtime import probe
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.tissue.pixels import read_patches
from pathal_worker.tissue.squares import footprint

LIGHT_ENCODER = "mobilenetv3-small"
MIN_COSINE = 0.995
MIN_COVERAGE = 0.9
RESECTION_MM2 = 150
LARGEST_MM2 = 1000
SHARED_BIOPSIES = 40  # Four jobs.


@dataclass(frozen=True)
class Cohort:
    folder: Path
    paths: list[Path]
    shapes: list[np.ndarray]  # Which of each slide's tiles hold tissue.

    @property
    def tissue_mm2(self) -> float:
        return float(TILE_MM2 * sum(shape.sum() for shape in self.shapes))

    def rates(self, time: Time) -> dict[str, float]:
        return {
            "mm2_a_second": round(self.tissue_mm2 / time.seconds, 2),
            "mm2_a_cpu_second": round(self.tissue_mm2 / time.cpu_seconds, 2),
        }


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks import", description=__doc__)
    add_tissue_option(parser)
    parser.add_argument("--biopsies", type=int, default=5 * CORES)
    parser.add_argument("--resections", type=int, default=CORES)
    parser.add_argument("--only", choices=["lazyslide", "workers"], help="One of the two parts.")
    parser.add_argument(
        "--memory",
        nargs=argparse.REMAINDER,
        help=f"Instead, the memory for a slide of {LARGEST_MM2} mm². Options for `pathal project "
        "create` may follow.",
    )
    options = parser.parse_args(arguments)
    # A network is converted once on a machine, which is not what is measured.
    warm_encoder(DEFAULT_ENCODER).encode(probe(EncodingSpec().patch_size_px))
    with tempfile.TemporaryDirectory() as name:
        scratch, writer = Path(name), BiopsyWriter(mosaic(options.tissue))

        def write(name: str, shapes: list[np.ndarray]) -> Cohort:
            (folder := scratch / name).mkdir()
            paths = [writer.write(folder / f"{name}-{n}.svs", s) for n, s in enumerate(shapes)]
            return Cohort(folder, paths, shapes)

        if options.memory is not None:
            largest = write("largest", [resection(LARGEST_MM2)])
            return _memory(scratch / "home", largest, options.memory)
        parts = {}
        if options.only != "workers":
            cohorts = [
                write("biopsies", [core(seed) for seed in range(options.biopsies)]),
                write("resections", [resection(RESECTION_MM2)] * options.resections),
            ]
            trial = write("trial", [resection(10)] * CORES)
            parts["lazyslide"] = _speeds(scratch / "home", cohorts, trial)
        if options.only == "workers" or (not options.only and CORES > 1):
            shared = write("shared", [core(seed) for seed in range(SHARED_BIOPSIES)])
            parts["workers"] = _workers.two_beside_one(shared.paths)
    summary = "\n".join(part.pop("summary") for part in parts.values())
    return {"ratio": next(iter(parts.values()))["ratio"], **parts, "summary": summary}


def _memory(home: Path, cohort: Cohort, settings: list[str]) -> dict[str, Any]:
    pathal(home, "project", "create", "large", "--labels", "isup", *settings)
    environment = {key: value for key, value in os.environ.items() if "PATHAL_" not in key}
    command = [sys.executable, "-m", "pathal", "import", "large", str(cohort.folder)]
    peak = peak_gb(command, environment | {"PATHAL_HOME": str(home)})
    store = FeatureStore(home / "features")
    patches = sum(len(store.read(path.stem)) for path in store.root.rglob("*.safetensors"))
    return {
        "peak_gb": round(peak, 2),
        "patches": patches,
        "summary": f"{peak:.2f} GB for {cohort.tissue_mm2:.0f} mm², in {patches:,} patches.",
    }


def _speeds(home: Path, cohorts: list[Cohort], trial: Cohort) -> dict[str, Any]:
    from benchmarks import _lazyslide  # Here, because the other parts need no peer.

    rates: dict[str, dict[str, Any]] = {cohort.folder.name: {} for cohort in cohorts}
    for encoder in (LIGHT_ENCODER, DEFAULT_ENCODER):
        _time_pathal(home, trial, encoder)
        for cohort in cohorts:
            rates[cohort.folder.name][encoder] = cohort.rates(_time_pathal(home, cohort, encoder))
    with _lazyslide.started(trial.paths[0]) as peer:
        trials = {tuning: peer.time(tuning, trial.paths) for tuning in _lazyslide.tunings()}
        ranked = sorted(trials, key=lambda tuning: trials[tuning].seconds)
        best, in_float32 = ranked[0], next(each for each in ranked if not each.bfloat16)
        for cohort in cohorts:
            times = {each: peer.time(each, cohort.paths) for each in {best, in_float32}}
            rates[cohort.folder.name] |= {
                "lazyslide": cohort.rates(times[best]),
                "lazyslide_float32": cohort.rates(times[in_float32]),
            }

    lines, leads = [], []
    for cohort in cohorts:
        row = rates[cohort.folder.name]
        own, light, theirs, theirs_in_float32 = (
            row[name]["mm2_a_second"]
            for name in (DEFAULT_ENCODER, LIGHT_ENCODER, "lazyslide", "lazyslide_float32")
        )
        row |= _compare(cohort, FeatureStore(home / "features"))
        leads.append(own / theirs)
        row["ratio_by_patch"] = round(leads[-1] * row["patches"] / row["lazyslide_patches"], 2)
        lines.append(
            f"{cohort.folder.name}, {own / theirs:.1f}×: {own:.1f} mm² a second in "
            f"{row['patches']:,} patches that cover {row['covered']:.0%}, and tuned LazySlide "
            f"{theirs:.1f} in {row['lazyslide_patches']:,} that cover "
            f"{row['lazyslide_covered']:.0%}, which is {row['ratio_by_patch']:.1f}× by the patch. "
            f"Beside LazySlide in float32, {own / theirs_in_float32:.1f}×. "
            f"With {LIGHT_ENCODER}, {light / theirs:.1f}×: {light:.1f}. "
            f"Lowest cosine similarity {row['lowest_cosine']:.4f}."
        )
    return {
        "ratio": round(min(leads), 2),
        **rates,
        "trials": [asdict(tuning) | trial.rates(time) for tuning, time in trials.items()],
        "summary": "\n".join(lines),
    }


def _time_pathal(home: Path, cohort: Cohort, encoder: str) -> Time:
    project = f"{cohort.folder.name}-{encoder}"
    pathal(home, "project", "create", project, "--labels", "isup", "--encoder", encoder)
    return timed(lambda: import_folder(home, project, cohort.folder))


def _compare(cohort: Cohort, store: FeatureStore) -> dict[str, float]:
    """Each lays its own patches, so pathal reads and encodes some of LazySlide's too."""
    spec, cosines, counts, shares = EncodingSpec(), [], [], []
    side = round(spec.patch_size_um / MPP)
    outcomes = process_slides([SlideRequest(path) for path in cohort.paths], spec, store)
    for own, shape in zip(outcomes, cohort.shapes, strict=True):
        if not own.facts or own.facts.tissue_share < MIN_COVERAGE:
            raise RuntimeError(f"pathal did not cover the tissue of {own.request.path.name}.")
        theirs = np.load(own.request.path.with_suffix(".npz"))
        counts.append((len(own.facts.patches), len(theirs["features"])))
        laid = np.array(own.facts.patches)[:, :2], theirs["corners"]
        shares.append([_covered(shape, corners, side) for corners in laid])
        boxes = [(x, y, side) for x, y in theirs["corners"][::40].tolist()]
        pixels = read_patches(own.request.path, boxes, spec.patch_size_px)
        features = torch.tensor(warm_encoder(spec.encoder).encode(pixels)).float()
        cosines.append(cosine_similarity(features, torch.tensor(theirs["features"][::40])).min())
    if (cosine := float(min(cosines))) < MIN_COSINE:
        raise RuntimeError(f"A patch's features have a cosine similarity of only {cosine:.4f}.")
    patches, their_patches = np.sum(counts, axis=0).tolist()
    covered, they_covered = np.mean(shares, axis=0).round(3).tolist()
    return {
        "covered": covered,
        "lazyslide_covered": they_covered,
        "patches": patches,
        "lazyslide_patches": their_patches,
        "lowest_cosine": round(cosine, 5),
    }


def _covered(shape: np.ndarray, corners_level0: np.ndarray, side_level0: int) -> float:
    """The share of the tissue that lies under patches with these corners, as x and y."""
    cells_a_tile = 16
    tissue = shape.repeat(cells_a_tile, 0).repeat(cells_a_tile, 1)
    scale = cells_a_tile / TILE_PX
    under = footprint(tissue.shape, corners_level0[:, ::-1] * scale, side_level0 * scale)
    return float(under[tissue].mean())
