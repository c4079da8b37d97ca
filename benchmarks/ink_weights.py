"""Fit the weights of tissue/clues.py, on real sections under drawn pens. Prints them."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks._handwriting import OVERVIEW_MPP, SHRINKING, draw_mark
from benchmarks._marked_slides import GLASSES
from benchmarks._sections import SECTIONS, STAINS, Field, Mask, invaded_core, restain
from benchmarks._tissue import add_data_option
from pathal_worker.tissue.appearance import look_at
from pathal_worker.tissue.clues import WEIGHTS, judge
from pathal_worker.tissue.ink import SURE, suspects
from pathal_worker.tissue.masks import label
from pathal_worker.tissue.stains import own_stains

KINDS = (*SECTIONS.values(), invaded_core, invaded_core)
PENS_ON_SECTION = (0, 1, 1, 1, 1, 2)
# On the densities of red, green and blue: for crowded nuclei, and for blood.
FOCUS_GAINS = ((2.4, 1.7, 1.4), (0.9, 1.5, 1.8))
RIDGE = 0.1

Example = tuple[tuple[float, ...], bool, float]  # A region's clues, if it is ink, and its weight.


def main(arguments: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks ink-weights", description=__doc__)
    add_data_option(parser, "--data", ".", "The public data.")
    parser.add_argument("--sections", type=int, default=144)
    options = parser.parse_args(arguments)
    examples: list[Example] = []
    for seed in range(options.sections):
        clean, *marked = _slides(seed, options.data)
        for overview, ink in (clean, *marked, *_with_foci(seed, *clean)):
            examples += _examples(overview, ink)
    return fit(examples)


def fit(examples: list[Example]) -> dict[str, Any]:
    """Ridge logistic regression. A clue may only count in the direction that it has in clues.py."""
    clues, is_ink, counts = map(np.array, zip(*examples, strict=True))
    design = np.column_stack([clues, np.ones(len(clues))])
    penalties = RIDGE * np.append(np.ones(len(WEIGHTS)), 0)

    def loss(weights: Field) -> tuple[float, Field]:
        odds = design @ weights
        value = counts @ (np.logaddexp(0, odds) - is_ink * odds) + penalties @ weights**2
        return value, design.T @ (counts * (expit(odds) - is_ink)) + 2 * penalties * weights

    bounds = [(0, None) if weight > 0 else (None, 0) for weight in WEIGHTS] + [(None, None)]
    weights = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    sure = design @ weights > SURE
    return {
        "weights": dict(zip((*WEIGHTS._fields, "bias"), weights.round(2).tolist(), strict=True)),
        "regions": {"ink": int(is_ink.sum()), "tissue": int((~is_ink).sum())},
        "taken_for_ink": {"ink": int(sure[is_ink].sum()), "tissue": int(sure[~is_ink].sum())},
    }


def _slides(seed: int, data: Path) -> Iterator[tuple[Image.Image, Mask]]:
    """One section's overview, several times over, and where the ink is."""
    random = np.random.default_rng(seed)
    section = KINDS[seed % len(KINDS)](random, data)
    stain = (*STAINS, "H&E", "H&E", "H&E")[seed % (len(STAINS) + 3)]
    planes = np.moveaxis(np.exp(-restain(random, section, stain)), -1, 0)
    clean = np.dstack([np.asarray(Image.fromarray(plane).reduce(SHRINKING)) for plane in planes])
    tissue = section.tissue[::SHRINKING, ::SHRINKING]
    for pens in PENS_ON_SECTION:
        light, ink = clean ** _batch(random), np.zeros_like(tissue)
        for _ in range(pens):
            mark, cells = draw_mark(random, tissue)
            light, ink = mark.over(light), ink | cells
        pixels = light * np.array(GLASSES[random.integers(len(GLASSES))], np.float32)
        pixels += 0.5 * random.standard_normal(ink.shape, dtype=np.float32)[..., None]
        overview = Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))
        yield overview.filter(ImageFilter.GaussianBlur(int(random.choice([0, 0, 1, 2])))), ink


def _with_foci(seed: int, clean: Image.Image, ink: Mask) -> Iterator[tuple[Image.Image, Mask]]:
    """Round foci of denser tissue, which look the most like a dot of ink and matter the most."""
    random, pixels = np.random.default_rng(seed), np.asarray(clean, np.float32)
    glass = np.quantile(pixels[::8, ::8], 0.95, axis=(0, 1)).astype(np.float32)
    rows, columns = np.ogrid[: clean.height, : clean.width]
    places = np.argwhere(pixels[..., 1] < np.quantile(pixels[..., 1], 0.1) + 1)
    for gains in FOCUS_GAINS:
        light = np.minimum((pixels + 1) / glass, 1)
        for row, column in random.choice(places, 2):
            radius = random.uniform(250, 1000) / OVERVIEW_MPP
            focus = np.hypot(rows - row, columns - column) < radius
            light[focus] = np.minimum((pixels[focus] + 1) / glass, 1) ** (gains * _batch(random))
        yield Image.fromarray((light * glass).round().astype(np.uint8)), ink


def _batch(random: Generator) -> Field:
    """No two batches of a stain are alike."""
    return np.asarray(random.uniform(0.7, 1.3) * random.uniform(0.85, 1.15, 3), np.float32)


def _examples(overview: Image.Image, ink: Mask) -> Iterator[Example]:
    look = look_at(overview, OVERVIEW_MPP)
    stains, ink = own_stains(look), np.asarray(Image.fromarray(ink).resize(look.grain.shape[::-1]))
    marks = label(ink)
    areas = np.bincount(marks.ravel())
    for region in suspects(look, stains):
        if not (assessment := judge(look, stains, region, np.zeros_like(ink), [])):
            continue
        under = marks[region.box][region.cells]
        if (inked := (under > 0).mean()) < 0.05:
            yield assessment.clues, False, 1.0
        elif inked > 0.75:
            # By its share of the mark, of which one good region is enough to find the rest.
            yield assessment.clues, True, min(1, len(under) / areas[np.bincount(under).argmax()])
