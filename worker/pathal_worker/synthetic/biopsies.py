"""Synthetic needle biopsies whose glands differ by Gleason pattern, for the demo and tests."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from pathal.core.labels import GRADE_GROUPS
from pathal_worker.synthetic.cores import MARGIN_PX, MPP, Core, paste_centred, restain
from pathal_worker.synthetic.glands import STROMA_PX, Pattern, draw_gland, draw_stroma
from pathal_worker.synthetic.pyramid import write_pyramid

CORES_PER_PATIENT = 4
DRAWINGS_PER_PATTERN = 10
PLACEMENT_ATTEMPTS = 2500
RADIUS_PX: dict[Pattern, tuple[int, int]] = {
    "benign": (55, 150),
    "3": (23, 42),
    "4": (55, 125),
    "5": (45, 100),
}
# The room that a gland keeps to itself, in radii: benign glands lie apart and sheets merge.
ROOM: dict[Pattern, float] = {"benign": 1.22, "3": 1.08, "4": 0.98, "5": 0.8}
# Each site stains a little differently: a gamma for red, green and blue.
SITE_STAINS = {"site-a": (1.0, 1.0, 1.0), "site-b": (1.12, 1.06, 0.96)}
SCORES = (["benign"], ["3+3"], ["3+4"], ["4+3"], ["4+4"], ["4+5", "5+4", "5+5"])
# The share of a core's length that its tumour takes up.
LARGE_TUMOUR, SMALL_FOCUS = (0.6, 0.85), (0.15, 0.25)


@dataclass(frozen=True)
class SyntheticBiopsy:
    file: str
    patient: str
    site: str
    gleason: str
    """The true score, or `benign`."""
    is_small_focus: bool = False
    places_level0: dict[Pattern, tuple[int, int]] = field(default_factory=dict)
    """The middle of each of its tumour's patterns."""
    tumour_length_mm: float = 0
    percent_pattern_4: float = 0


@dataclass(frozen=True)
class _Palette:
    """Drawing is slow and pasting is quick, so all of a site's biopsies share their parts."""

    stroma: Image.Image
    glands: dict[Pattern, list[tuple[float, Image.Image]]]


def write_biopsies(
    folder: Path,
    *,
    patients: int,
    seed: int,
    small_foci: bool = False,
    progress: Callable[[str, float], None] = lambda _stage, _done: None,
) -> list[SyntheticBiopsy]:
    """Write `CORES_PER_PATIENT` slides for each patient. The same seed gives the same files.

    With `small_foci`, the tumour of every other core of a single pattern is small.
    """
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    palettes = _draw_palettes(rng)
    planned = list(_plan(patients, rng))
    if small_foci:
        planned[::2] = [
            replace(each, is_small_focus=each.gleason in ("3+3", "4+4", "5+5"))
            for each in planned[::2]
        ]

    def write(biopsy: SyntheticBiopsy, own_rng: np.random.Generator) -> SyntheticBiopsy:
        slide, drawn = _draw_biopsy(biopsy, palettes[biopsy.site], own_rng)
        write_pyramid(folder / biopsy.file, slide, mpp=MPP, description="Synthetic biopsy")
        return drawn

    biopsies = []
    with ThreadPoolExecutor(2) as pool:
        for biopsy in pool.map(write, planned, rng.spawn(len(planned))):
            biopsies.append(biopsy)
            progress("Drawing synthetic biopsies", len(biopsies) / len(planned))
    return biopsies


def _plan(patients: int, rng: np.random.Generator) -> Iterator[SyntheticBiopsy]:
    """A patient's cores have similar grades, and every six patients cover the scale."""
    groups = np.concatenate([rng.permutation(len(SCORES)) for _ in range(0, patients, len(SCORES))])
    for number, group in enumerate(groups[:patients], 1):
        patient, site = f"P{number:03}", str(rng.choice(list(SITE_STAINS)))
        for core, step in enumerate(rng.permutation([0, 0, -1, 1]), 1):
            gleason = str(rng.choice(SCORES[np.clip(group + step, 0, len(SCORES) - 1)]))
            yield SyntheticBiopsy(f"synthetic-{patient}-{core}.tiff", patient, site, gleason)


def _draw_palettes(rng: np.random.Generator) -> dict[str, _Palette]:
    stroma = draw_stroma(rng)
    glands = {
        pattern: [
            (radius, draw_gland(pattern, radius, rng))
            for radius in np.linspace(*radii, DRAWINGS_PER_PATTERN)
        ]
        for pattern, radii in RADIUS_PX.items()
    }
    return {
        site: _Palette(
            restain(stroma, gammas),
            {
                pattern: [
                    (radius, restain(gland, gammas).transpose(turn))
                    for (radius, gland), turn in product(drawings, Image.Transpose)
                ]
                for pattern, drawings in glands.items()
            },
        )
        for site, gammas in SITE_STAINS.items()
    }


def _draw_biopsy(
    biopsy: SyntheticBiopsy, palette: _Palette, rng: np.random.Generator
) -> tuple[Image.Image, SyntheticBiopsy]:
    core = Core.random(int(rng.uniform(4900, 5900)), rng.uniform(440, 490), rng)
    tissue = Image.new("RGB", core.size)
    shift_x, shift_y = rng.integers(STROMA_PX, size=2)
    for x in range(-shift_x, tissue.width, STROMA_PX):
        for y in range(-shift_y, tissue.height, STROMA_PX):
            tissue.paste(palette.stroma, (x, y))

    points = core.random_points(PLACEMENT_ATTEMPTS, rng)
    # The jitter lets neighbouring patterns mingle where they meet.
    along = (points[:, 0] + rng.normal(0, 50, len(points))) / tissue.width
    patterns = _patterns_along(biopsy, along if rng.random() < 0.5 else 1 - along, rng)
    positions = points[:, 0] + 1j * points[:, 1]
    clearance = np.full(len(points), np.inf)
    for index, (pattern, choice) in enumerate(zip(patterns, rng.random(len(points)), strict=True)):
        radius, gland = palette.glands[pattern][int(choice * len(palette.glands[pattern]))]
        room = radius * ROOM[pattern]
        if clearance[index] >= room:
            clearance = np.minimum(clearance, np.abs(positions - positions[index]) - room)
            paste_centred(tissue, gland, *points[index])
    return core.mount(tissue, "SYNTHETIC"), _measured(biopsy, core, points, np.array(patterns))


def _measured(
    biopsy: SyntheticBiopsy, core: Core, points: np.ndarray, patterns: np.ndarray
) -> SyntheticBiopsy:
    """With what a reader would find. The points lie evenly along the core."""
    is_tumour = patterns != "benign"
    middles = {own: int(np.median(points[patterns == own, 0])) for own in set(patterns[is_tumour])}
    return replace(
        biopsy,
        places_level0={
            own.item(): (x + MARGIN_PX, int(core.top[x] + core.bottom[x]) // 2 + MARGIN_PX)
            for own, x in sorted(middles.items())
        },
        tumour_length_mm=round(float(is_tumour.mean()) * core.size[0] * MPP / 1000, 1),
        percent_pattern_4=round(100 * (patterns == "4").sum() / max(is_tumour.sum(), 1)),
    )


def _patterns_along(
    biopsy: SyntheticBiopsy, along: np.ndarray, rng: np.random.Generator
) -> list[Pattern]:
    """The pattern at each position from 0 to 1: one tumour, mostly of the primary pattern."""
    patterns = np.full(len(along), "benign")
    if biopsy.gleason in GRADE_GROUPS:
        primary, secondary = biopsy.gleason.split("+")
        extent = rng.uniform(*(SMALL_FOCUS if biopsy.is_small_focus else LARGE_TUMOUR))
        into_tumour = (along - rng.uniform(0, 1 - extent)) / extent
        patterns[(into_tumour > 0) & (into_tumour < 1)] = secondary
        patterns[(into_tumour > 0) & (into_tumour < rng.uniform(0.68, 0.78))] = primary
    return cast(list[Pattern], patterns.tolist())
