"""Clean tissue covered, and patches on ink, edges or bare glass, beside LazySlide and histolab."""

import argparse
import json
import subprocess
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import lazyslide
import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from wsidata import open_wsi

from benchmarks._marked_slides import MarkedSlide, marked_slide
from benchmarks._sections import MPP
from benchmarks._tissue import add_data_option
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.slide_facts import SlideRequest
from pathal.sources.imaging.opening import open_slide
from pathal_worker.tissue.squares import Points, footprint, patch_means
from pathal_worker.tissue.survey import survey_slide

SPEC = EncodingSpec()
SIDE_PX = round(SPEC.patch_size_um / MPP)
# Tissue nearer than this to an artefact is not called clean.
MARGIN_UM = 100
MAX_ARTEFACT_SHARE = 0.02  # of one patch
# The values of a labelled slide's NAME.png.
MAYBE, TISSUE, ARTEFACT = 1, 2, 3

FINDERS: dict[str, dict[str, Any]] = {
    "default": {},
    "unfiltered": {"filter_artifacts": False},
    "saturation": {"to_hsv": True, "filter_artifacts": False},
    "entropy": {"method": "entropy"},
}
BACKGROUND_SHARES = (0.3, 0.7, 0.95)


def main(arguments: Sequence[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser, "--data", ".", "The public data.")
    parser.add_argument("--slides", type=int, default=72, help="How many to draw.")
    parser.add_argument("--seed", type=int, default=4000, help="The finder was tuned below 4000.")
    parser.add_argument(
        "--labelled",
        type=Path,
        help=f"More slides: NAME.tif at {MPP:g} µm a pixel, and NAME.png with {MAYBE} for what "
        f"may be tissue, {TISSUE} for tissue and {ARTEFACT} for artefacts.",
    )
    parser.add_argument("--histolab", type=Path, help="A Python in which histolab is installed.")
    options = parser.parse_args(arguments)

    scores: dict[str, list[dict[str, float]]] = defaultdict(list)
    names, seconds = [], 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for slide, path in _slides(options, Path(scratch)):
            started = time.process_time()
            own = survey_slide(SlideRequest(path), SPEC, "").facts.patches
            seconds += time.process_time() - started
            found = {"pathal": [(y, x, side) for x, y, side in own]} | _lazyslide(path)
            if options.histolab:
                found |= _histolab(options.histolab, path)
            names.append(slide.name)
            for method, score in _scores(slide, found):
                scores[method].append(score)

    means = {
        method: {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}
        for method, rows in scores.items()
    }
    # Each peer gets the one setting that does best on these very slides.
    best: dict[str, str] = {}
    for method in sorted(means, key=lambda method: means[method]["errors"]):
        best.setdefault(method.split(",")[0], method)
    peer = min(means[method]["errors"] for name, method in best.items() if name != "pathal")
    ratio = peer / means["pathal"]["errors"]
    lines = [
        f"{method}: " + ", ".join(f"{key} {value:.1%}" for key, value in means[method].items())
        for method in best.values()
    ]
    own_rows = scores["pathal"]
    lines.append(
        f"Of {len(names)} slides, pathal misses over 5% of the tissue of "
        f"{sum(row['missed'] > 0.05 for row in own_rows)}, and has over 1% of its patches on "
        f"artefacts in {sum(row['on_artefacts'] > 0.01 for row in own_rows)}."
    )
    return {
        "ratio": ratio,
        "best": best,
        "methods": means,
        "cpu_seconds_a_slide": seconds / len(names),
        "slides": [{"name": name} | row for name, row in zip(names, own_rows, strict=True)],
        "summary": "\n".join([*lines, f"The better peer makes {ratio:.1f} times the errors."]),
    }


def _slides(options: argparse.Namespace, scratch: Path) -> Iterator[tuple[MarkedSlide, Path]]:
    for seed in range(options.seed, options.seed + options.slides):
        slide = marked_slide(seed, options.data)
        yield slide, _write(scratch / f"{seed}.tif", slide)
    for path in sorted(options.labelled.glob("*.tif")) if options.labelled else ():
        pixels = np.asarray(open_slide(path).thumbnail(100_000))
        labels = np.asarray(Image.open(path.with_suffix(".png")).resize(pixels.shape[1::-1], 0))
        masks = labels == TISSUE, labels == MAYBE, labels == ARTEFACT
        yield MarkedSlide(path.stem, pixels, *masks), path


def _write(path: Path, slide: MarkedSlide) -> Path:
    with tifffile.TiffWriter(path) as tiff:
        for step in (1, 4):
            tiff.write(
                np.asarray(Image.fromarray(slide.pixels).reduce(step)),
                tile=(256, 256),
                compression="jpeg",
                subfiletype=int(step > 1),
                resolution=(1e4 / MPP / step,) * 2,
                resolutionunit="CENTIMETER",
                metadata=None,
            )
    return path


def _scores(slide: MarkedSlide, found: dict[str, Any]) -> Iterator[tuple[str, dict[str, float]]]:
    """Shares of the clean tissue that is missed, and of the patches that are wrong."""
    clean = slide.tissue & ~ndimage.maximum_filter(slide.artefact, 2 * round(MARGIN_UM / MPP) + 1)
    not_glass = slide.tissue | slide.maybe
    for method, listed in found.items():
        # The peers' patches are all of one size.
        boxes: Points = np.array([(*each, SIDE_PX)[:3] for each in listed], float).reshape(-1, 3)
        corners, sides = boxes[:, :2], boxes[:, 2:]
        on_artefact = patch_means(slide.artefact, corners, sides) > MAX_ARTEFACT_SHARE
        on_glass = (patch_means(not_glass, corners, sides) == 0) & ~on_artefact
        score = {
            "missed": (clean & ~footprint(clean.shape, corners, sides)).sum() / clean.sum(),
            "on_artefacts": on_artefact.sum() / max(len(corners), 1),
            "on_glass": on_glass.sum() / max(len(corners), 1),
        }
        yield method, score | {"errors": sum(score.values())}


def _lazyslide(path: Path) -> dict[str, Any]:
    found = {}
    for name, finder in FINDERS.items():
        slide = open_wsi(path, store=None, reader="openslide")
        with warnings.catch_warnings(action="ignore"):
            lazyslide.pp.find_tissues(slide, level=1, min_tissue_area=1e-4, **finder)
            for share, edge in product(BACKGROUND_SHARES, (True, False)):
                tiled = "tissues" in slide.shapes and lazyslide.pp.tile_tissues(
                    slide,
                    SIDE_PX,
                    slide_mpp=MPP,
                    edge=edge,
                    background_fraction=share,
                    key_added=None,
                    return_tiles=True,
                )
                corners = tiled[0].bounds[["miny", "minx"]].to_numpy() if tiled else []
                found[f"LazySlide, {name}, background {share}, edge {edge}"] = corners
        slide.close()
    return found


def _histolab(python: Path, path: Path) -> dict[str, Any]:
    """It needs older libraries than pathal's, and so an environment of its own."""
    script = Path(__file__).with_name("_histolab.py")
    command = [str(part) for part in (python, "-I", script, path, SIDE_PX)]
    return dict(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))
