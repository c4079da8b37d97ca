"""Composites: needle biopsies pieced together from crops of real, graded prostate patches."""

import csv
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal.sources.manifests import Entry
from pathal_worker.synthetic.cores import MARGIN_PX, MPP, Core, paste_centred, restain
from pathal_worker.synthetic.pyramid import write_pyramid

SOURCE_SCHEME = LabelScheme.from_text("benign,gleason3,gleason4,gleason5", ordinal=True)
BENIGN = 0
PATTERNS = (BENIGN, 3, 4, 5)
FOLDS = 4
CROP_PX = 152
CROP_SPACING_PX = 112
FEATHER_PX = 14
SOURCES_PER_PATIENT = 5
MAX_CORES_PER_PATIENT = 8
TUMOUR_SHARE = (0.08, 0.8)
NEGLIGIBLE_SHARE = 0.05
# The shares of grade groups 0 to 5 in PANDA's training set.
GROUP_SHARES = (0.27, 0.25, 0.13, 0.12, 0.12, 0.11)
SCORE_CHOICES = (["3+3"], ["3+4"], ["4+3"], ["4+4"] * 8 + ["3+5", "5+3"], ["4+5", "5+4", "5+5"])

Pool = dict[int, list[Image.Image]]


@dataclass(frozen=True)
class Composite:
    """A row of the manifest."""

    file: str
    label: str
    patient: str
    fold: int
    tumour_share: float


def gleason_score(areas: Mapping[int, float]) -> str:
    """Grade a biopsy from the area of each pattern.

    The commonest pattern comes first. The second is the worst one, however little there is of
    it; failing that the next commonest, unless it is under 5% of the tumour.
    """
    tumour = {pattern: area for pattern, area in areas.items() if pattern != BENIGN and area}
    if not tumour:
        return "benign"
    primary, *others = sorted(tumour, key=lambda pattern: (tumour[pattern], pattern), reverse=True)
    if max(tumour) > primary:
        return f"{primary}+{max(tumour)}"
    counts = others and tumour[others[0]] >= NEGLIGIBLE_SHARE * sum(tumour.values())
    return f"{primary}+{others[0] if counts else primary}"


def split_sources(sources: Sequence[Entry]) -> list[dict[int, list[Entry]]]:
    """Deal each pattern's patches into disjoint pools, one for each fold.

    Patches with neighbouring numbers are often cut from one tissue spot, so a pool is a run.
    """
    pools: list[dict[int, list[Entry]]] = [{} for _ in range(FOLDS)]
    for index, pattern in enumerate(PATTERNS):
        patches = [entry for entry in sources if entry.label and entry.label.index == index]
        patches.sort(key=lambda entry: re.sub(r"\d+", lambda n: n[0].zfill(12), entry.file))
        if len(patches) < FOLDS:
            raise PathalError(
                f"Composites need at least {FOLDS} patches labelled "
                f"{SOURCE_SCHEME.classes[index]}, and there are {len(patches)}."
            )
        for fold, pool in enumerate(pools):
            pool[pattern] = patches[
                fold * len(patches) // FOLDS : (fold + 1) * len(patches) // FOLDS
            ]
    return pools


def write_composites(
    sources: Sequence[Entry],
    folder: Path,
    *,
    count: int,
    source_mpp: float,
    seed: int,
    progress: Callable[[str, float], None] = lambda _stage, _done: None,
) -> list[Composite]:
    """Write `count` slides, their marks and manifest.csv. A slide uses only its fold's pool."""
    pools = [
        {pattern: [_load(entry, source_mpp) for entry in run] for pattern, run in pool.items()}
        for pool in split_sources(sources)
    ]
    for part in ("slides", "marks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(seed)
    composites: list[Composite] = []
    patients = 0
    while len(composites) < count:
        fold, patients = patients % FOLDS, patients + 1
        tissue = _patient_tissue(pools[fold], rng)
        for group in _patient_groups(rng)[: count - len(composites)]:
            file = f"slides/composite-{len(composites) + 1:05}.tiff"
            slide, centres = _compose(group, tissue, rng)
            areas = Counter({pattern: len(own) for pattern, own in centres.items()})
            _write_marks(folder / "marks" / f"{Path(file).stem}.geojson", centres)
            write_pyramid(folder / file, slide, mpp=MPP, description="Composite biopsy")
            share = round(1 - areas[BENIGN] / areas.total(), 3)
            composites.append(Composite(file, gleason_score(areas), f"C{patients:04}", fold, share))
            progress("Composing biopsies", len(composites) / count)
    with (folder / "manifest.csv").open("w", newline="") as manifest:
        writer = csv.DictWriter(manifest, list(asdict(composites[0])))
        writer.writeheader()
        writer.writerows(map(asdict, composites))
    return composites


def _write_marks(path: Path, centres: Mapping[int, list[list[int]]]) -> None:
    """As QuPath would: a point in the middle of each crop of tumour, under its pattern."""
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "MultiPoint", "coordinates": points},
            "properties": {"classification": {"name": f"pattern {pattern}"}},
        }
        for pattern, points in centres.items()
        if pattern != BENIGN and points
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _load(entry: Entry, source_mpp: float) -> Image.Image:
    scale = (entry.mpp or source_mpp) / MPP
    try:
        with Image.open(entry.path) as image:
            size = round(image.width * scale), round(image.height * scale)
            patch = image.convert("RGB").resize(size, Image.Resampling.LANCZOS)
    except OSError as error:
        raise PathalError(f"Cannot read {entry.file}: {error}. Remove its row.") from error
    if min(size) < CROP_PX:
        raise PathalError(
            f"{entry.file} is {min(size) * MPP:.0f} µm across, and a crop is "
            f"{CROP_PX * MPP:.0f} µm. Check --source-mpp, or use larger patches."
        )
    return patch


def _patient_tissue(pool: Pool, rng: np.random.Generator) -> Pool:
    """A patient's cores share a few source patches and a stain, so they resemble each other."""
    gammas = np.exp(rng.normal(0, 0.1) + rng.normal(0, 0.04, 3)).tolist()
    return {
        pattern: [
            restain(patches[index], gammas)
            for index in rng.permutation(len(patches))[:SOURCES_PER_PATIENT]
        ]
        for pattern, patches in pool.items()
    }


def _patient_groups(rng: np.random.Generator) -> list[int]:
    """Half of a patient's cores share a grade group, and the rest are drawn afresh."""
    groups = rng.choice(6, size=rng.integers(MAX_CORES_PER_PATIENT) + 1, p=GROUP_SHARES)
    return [int(group if rng.random() < 0.5 else groups[0]) for group in groups]


def _compose(
    group: int, tissue: Pool, rng: np.random.Generator
) -> tuple[Image.Image, dict[int, list[list[int]]]]:
    """The slide, and the middle of each of its crops by pattern."""
    core = Core.random(int(rng.uniform(5400, 7600)), rng.uniform(420, 480), rng)
    x, y = (
        (axis + rng.uniform(-6, 6, axis.shape)).ravel().astype(int)
        for axis in np.meshgrid(*(np.arange(0, side + 50, CROP_SPACING_PX) for side in core.size))
    )
    column = x.clip(0, core.size[0] - 1)
    depth = np.minimum(y - core.top[column], core.bottom[column] - y)
    # Crops centred off the core only fill in its rim. They are benign, so the count stays true.
    inside = depth > 0
    patterns = np.full(len(x), BENIGN)
    if group:
        patterns[inside] = _grow_tumour(group, x[inside] + 1j * y[inside], rng)

    canvas = Image.new("RGB", core.size)
    for index in np.lexsort((rng.random(len(x)), inside)):
        if depth[index] > -CROP_PX:
            patches = tissue[patterns[index]]
            crop = _crop(patches[rng.integers(len(patches))], rng)
            paste_centred(canvas, crop, x[index], y[index])
    places = np.column_stack([x, y]) + MARGIN_PX
    centres = {pattern: places[inside & (patterns == pattern)].tolist() for pattern in PATTERNS}
    return core.mount(canvas, "COMPOSITE"), centres


def _grow_tumour(
    group: int, positions: NDArray[np.complex128], rng: np.random.Generator
) -> NDArray[np.int64]:
    """Give each crop a pattern: one focus, as often small as large, with a second pattern in it."""
    aim = str(rng.choice(SCORE_CHOICES[group - 1]))
    primary, secondary = map(int, aim.split("+"))

    def nearest(among: NDArray[np.int64], share: float) -> NDArray[np.int64]:
        distances = np.abs(positions[among] - positions[rng.choice(among)])
        ragged = distances + rng.normal(0, CROP_SPACING_PX / 2, len(among))
        return among[np.argsort(ragged)[: max(1, round(share * len(among)))]]

    patterns = np.full(len(positions), BENIGN)
    focus = nearest(np.arange(len(positions)), np.exp(rng.uniform(*np.log(TUMOUR_SHARE))))
    patterns[focus] = primary
    patterns[nearest(focus, rng.uniform(0.1, 0.45))] = secondary
    return patterns


@cache
def _feather() -> Image.Image:
    from_edge = np.minimum(np.arange(CROP_PX), np.arange(CROP_PX)[::-1])
    ramp = (from_edge / FEATHER_PX).clip(0, 1)
    return Image.fromarray((255 * np.outer(ramp, ramp)).astype(np.uint8))


def _crop(patch: Image.Image, rng: np.random.Generator) -> Image.Image:
    left, top = (int(rng.integers(side - CROP_PX + 1)) for side in patch.size)
    crop = patch.crop((left, top, left + CROP_PX, top + CROP_PX))
    crop = crop.transpose(Image.Transpose(int(rng.integers(len(Image.Transpose)))))
    crop.putalpha(_feather())
    return crop
