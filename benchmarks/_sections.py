"""Sections of real tissue, as optical densities, to be stained anew and put on synthetic slides."""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from pathal.sources.imaging.opening import open_slide

Field = NDArray[Any]  # of float32
Mask = NDArray[np.bool_]

MPP = 4.0
TILE_UM = {"colorectal": 74, "prostate-patches": 172}
HAEMATOXYLIN, EOSIN, DAB = (0.65, 0.7, 0.29), (0.12, 0.95, 0.28), (0.33, 0.58, 0.75)
MELANIN = (0.6, 0.75, 0.9)


@dataclass(frozen=True)
class Section:
    density: Field  # [rows, columns, 3]
    tissue: Mask
    maybe: Mask  # neither tissue nor glass for certain, and so not scored


def blotches(random: Generator, shape: tuple[int, ...], size_um: float) -> Field:
    """Smooth noise with a deviation of about 1."""
    cells = [int(side * MPP / size_um) + 2 for side in shape[:2]]
    noise = Image.fromarray(random.standard_normal(cells, dtype=np.float32))
    return np.asarray(noise.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def wander(random: Generator, start: NDArray[np.float64], length_um: float) -> list[float]:
    """A gently bending line, as x, y, x, y..."""
    turns = ndimage.gaussian_filter1d(random.normal(0, 0.12, int(length_um / 50)), 6)
    angles = random.uniform(0, 2 * np.pi) + turns.cumsum()
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1).cumsum(axis=0) * 50 / MPP
    return list((start + points - points.mean(axis=0)).ravel())


def drawn(shape: tuple[int, ...], line: list[float], width_um: float) -> Mask:
    """Under a round brush."""
    image = Image.new("1", (shape[1], shape[0]))
    draw = ImageDraw.Draw(image)
    draw.line(line, 1, round(width_um / MPP))
    for point in zip(line[::2], line[1::2], strict=True):
        draw.circle(point, width_um / MPP / 2, 1)
    return np.asarray(image)


def resection(random: Generator, data: Path) -> Section:
    """Colon: tumour, stroma and fat, with a band of mucosa, follicles and pools of blood."""
    shape = (2000, 2600)
    rows, columns = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    ragged = blotches(random, shape, 150)
    depth = 0.75 - np.hypot(rows, columns) + 0.09 * blotches(random, shape, 2000) + 0.006 * ragged
    lie = blotches(random, shape, 2500) + 0.15 * ragged
    parts = {
        "stroma": depth > 0,
        "complex": lie > 0,
        "tumor": lie > 0.5,
        "adipose": lie < -0.8,
        "mucosa": (depth < 0.1) & (blotches(random, shape, 5000) > 0),
        "lympho": blotches(random, shape, 700) + 0.1 * ragged > 1.5,
        "debris": blotches(random, shape, 900) + 0.2 * ragged > 1.7,
    }
    return _mosaic(random, data / "colorectal", parts, depth > 0)


def biopsy(random: Generator, data: Path) -> Section:
    shape = (2000, 2600)
    cores = np.zeros(shape, dtype=bool)
    for centre in random.uniform(600, 1600, (random.integers(1, 3), 2)):
        cores |= drawn(shape, wander(random, centre, 8000), random.uniform(450, 1000))
    cores &= blotches(random, shape, 200) < 2
    return _mosaic(random, data / "prostate-patches", {"": cores}, cores)


def invaded_core(random: Generator, data: Path) -> Section:
    """A core as even as a pen's stroke, with a stretch of crowded nuclei across its whole width."""
    shape = (2000, 2600)
    line = wander(random, np.array([1300.0, 1000]), random.uniform(5000, 9000))
    core, (x, y) = (
        drawn(shape, line, random.uniform(350, 1100)),
        random.choice(np.reshape(line, (-1, 2))),
    )
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    stretch = np.hypot(rows - y, columns - x) * MPP < random.uniform(500, 2500)
    parts = {
        str(random.choice(["stroma", "complex"])): core,
        str(random.choice(["tumor", "lympho"])): stretch,
    }
    section = _mosaic(random, data / "colorectal", parts, core)
    section.density[stretch] *= 1 + np.float32(random.random()) * np.array(
        [1.4, 0.7, 0.4], np.float32
    )
    return section


def microarray(random: Generator, data: Path) -> Section:
    radius = random.choice([500, 750]) / MPP
    rows, columns = (np.arange(side) % (3 * radius) - 1.5 * radius for side in (1500, 2250))
    cores = np.hypot(rows[:, None], columns) < radius
    return _mosaic(random, data / "prostate-patches", {"": cores}, cores)


def scanned(pattern: str, mpp: tuple[float, float]) -> Callable[[Generator, Path], Section]:
    """A clean real slide, at a scale within this range. On its own glass a threshold finds it."""

    def section(random: Generator, data: Path) -> Section:
        paths = sorted(data.glob(pattern))
        image = open_slide(paths[random.integers(len(paths))]).thumbnail(2400)
        pixels = np.asarray(image)
        glass = np.median(pixels[(pixels[..., 1] > 215) & (pixels[..., 1] < 254)], axis=0)
        glass = glass if (pixels[..., 1] < 254).mean() > 0.3 else np.full(3, 255)
        scale = random.uniform(*mpp) / MPP
        size = round(image.width * scale), round(image.height * scale)
        density = _density(np.asarray(image.resize(size, Image.Resampling.BICUBIC)), glass)
        green = ndimage.uniform_filter(density[..., 1], 15)
        return Section(density, green > 0.2, ndimage.maximum_filter(green > 0.03, 31))

    return section


SECTIONS = {
    "resection": resection,
    "biopsy": biopsy,
    "microarray": microarray,
    "tumour": scanned("slides/TCGA-*.svs", (3.5, 5)),
    "lymph nodes": scanned("slides/dicom-camelyon-jpeg/*.dcm", (12, 18)),
    "skin": scanned("slides/CMU-1-Small-Region.svs", (2, 3.5)),
    "needle cores": scanned("panda-thumbnails/images/*", (16, 24)),
}
STAINS = ("H&E", "faded", "IHC", "trichrome", "melanin")


def restain(random: Generator, section: Section, stain: str) -> Field:
    density = section.density
    if stain == "H&E":
        gains = random.uniform(0.6, 1.2) * random.uniform(0.88, 1.12, 3)
        return np.asarray(density * gains.astype(np.float32))
    if stain == "faded":
        return density * np.float32(random.uniform(0.12, 0.3))
    unmixing = np.linalg.pinv(np.array([HAEMATOXYLIN, EOSIN], dtype=np.float32))
    nuclei, protein = np.maximum(np.moveaxis(density @ unmixing, -1, 0), 0)
    fine = blotches(random, nuclei.shape, 40)
    foci = np.clip(3 * blotches(random, nuclei.shape, random.uniform(500, 2500)) + fine - 2, 0, 1)
    if stain == "melanin":
        pigment = foci * nuclei * np.clip(1 + 0.5 * fine, 0, 2)
        return np.asarray(density + pigment[..., None] * np.array(MELANIN, dtype=np.float32))
    if stain == "IHC":
        counterstain = (nuclei + 0.2 * protein) * random.uniform(0.12, 0.5)
        dyes = {(0.68, 0.64, 0.3): counterstain, DAB: foci * (nuclei + protein) * 1.2}
    else:
        collagen = (0.85, 0.5, 0.15) if random.random() < 0.6 else (0.85, 0.3, 0.4)
        dyes = {(0.2, 0.9, 0.5): foci * protein + 0.3 * nuclei, collagen: (1 - foci) * protein * 2}
    return np.asarray(
        np.stack(list(dyes.values()), axis=-1) @ np.array(list(dyes), dtype=np.float32)
    )


def _mosaic(random: Generator, folder: Path, parts: dict[str, Mask], tissue: Mask) -> Section:
    """Each part is paved with tiles of one class and one source slide. Later parts lie on top."""
    density = np.zeros((*tissue.shape, 3), dtype=np.float32)
    for label, part in parts.items():
        sources = _tiles(folder)[label]
        tiles = sources[random.integers(len(sources))]
        side = tiles.shape[1]
        paved = tiles[random.integers(len(tiles), size=np.array(tissue.shape) // side + 1)]
        paved = paved.swapaxes(1, 2).reshape(len(paved) * side, -1, 3)
        density[part & tissue] = paved[: len(tissue), : tissue.shape[1]][part & tissue]
    return Section(density, tissue, tissue)


@cache
def _tiles(folder: Path) -> dict[str, list[Field]]:
    """By class, for each source slide with enough of them. With no patients, all are one class."""
    side = round(TILE_UM[folder.name] / MPP)
    groups = defaultdict(list)
    with (folder / "manifest.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            tile = Image.open(folder / row["file"]).convert("RGB").resize((side, side))
            groups[(row["label"], row["patient"]) if "patient" in row else ("", "")].append(tile)
    tiles = defaultdict(list)
    for (label, _), group in groups.items():
        if len(group) >= 30:
            tiles[label].append(_density(np.array(group), (243, 243, 243)))
    return tiles


def _density(pixels: NDArray[np.uint8], glass: object) -> Field:
    return np.asarray(np.log(np.asarray(glass, np.float32) / (pixels + np.float32(1))).clip(0))
