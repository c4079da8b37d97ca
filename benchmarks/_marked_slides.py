"""Synthetic slides whose tissue and artefacts are known: real sections under drawn marks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from benchmarks._sections import (
    MPP,
    SECTIONS,
    STAINS,
    Field,
    Mask,
    blotches,
    drawn,
    restain,
    wander,
)

# The colour of a full stroke on clear glass.
PENS = {
    "black": (45, 42, 48),
    "blue": (35, 90, 195),
    "green": (30, 145, 115),
    "red": (220, 35, 55),
    "violet": (115, 55, 175),
    "orange": (245, 135, 35),
}
GLASSES = ((243, 243, 243), (255, 255, 255), (224, 227, 220), (238, 227, 190), (228, 220, 230))
ARTEFACTS = ("none", *PENS, "edge", "bubble")


@dataclass(frozen=True)
class MarkedSlide:
    name: str
    pixels: NDArray[np.uint8]
    tissue: Mask
    maybe: Mask
    artefact: Mask


def marked_slide(seed: int, data: Path) -> MarkedSlide:
    """Consecutive seeds go through every section, stain and artefact."""
    random = np.random.default_rng(seed)
    kind = list(SECTIONS)[seed % len(SECTIONS)]
    stain = (*STAINS, "H&E", "H&E", "H&E")[seed % (len(STAINS) + 3)]
    artefact = ARTEFACTS[seed % len(ARTEFACTS)]
    section = SECTIONS[kind](random, data)
    if artefact in PENS:
        amount, colour = _pen(random, section.tissue), -np.log(np.array(PENS[artefact]) / 255)
        colour *= random.uniform(0.85, 1.15, 3) * random.uniform(0.35, 1.1)
    elif artefact == "none":
        amount, colour = np.zeros(section.tissue.shape, dtype=np.float32), np.zeros(3)
    else:
        amount = (_edge if artefact == "edge" else _bubble)(random, section.tissue)
        colour = random.uniform(0.5, 1.6) * np.array([1, 1, random.uniform(1, 1.25)])
    density = restain(random, section, stain) + amount[..., None] * colour.astype(np.float32)
    density += _dirt(random, amount.shape)[..., None]
    pixels = np.exp(-density) * np.array(GLASSES[random.integers(len(GLASSES))], dtype=np.float32)
    pixels += random.standard_normal(amount.shape, dtype=np.float32)[..., None]
    return MarkedSlide(
        f"{kind}, {stain}, {artefact}",
        pixels.clip(0, 255).round().astype(np.uint8),
        section.tissue,
        section.maybe,
        amount > 0.25,
    )


def _pen(random: Generator, tissue: Mask) -> Field:
    """A ring, a line or a ring of dots, even or mottled, and blurred above the focal plane."""
    centre, width_um = _spot(random, tissue), random.uniform(250, 800)
    ring = _ring(random, centre, random.uniform(1200, 3000), wobble=0.12)
    style = random.choice(["ring", "ring", "line", "dots"])
    if style == "dots":
        dots = [drawn(tissue.shape, list(dot) * 2, width_um + 200) for dot in ring[:-1:25]]
        stroke = np.any(dots, axis=0)
    else:
        line = ring.ravel().tolist() if style == "ring" else wander(random, centre, 6000)
        stroke = drawn(tissue.shape, line, width_um)
    mottle = random.choice([0, 0.1, 0.3]) * blotches(random, tissue.shape, random.uniform(40, 200))
    flow = np.maximum(1 + mottle + 0.12 * blotches(random, tissue.shape, 1500), 0)
    return np.asarray(_blurred(stroke, random.uniform(4, 40)) * flow, dtype=np.float32)


def _edge(random: Generator, tissue: Mask) -> Field:
    """A coverslip's edge, with a band of mountant along it."""
    rows, columns = np.ogrid[: len(tissue), : tissue.shape[1]]
    along, across = (rows, columns) if random.random() < 0.5 else (columns, rows)
    place = across - random.uniform(0.05, 0.25) * across.size - random.normal(0, 0.03) * along
    line = _blurred(np.abs(place) * MPP < random.uniform(20, 90), 12)
    band = _blurred((place < 0) & (place * MPP > -random.uniform(100, 700)), 40)
    return np.asarray(np.maximum(line, band * np.float32(random.uniform(0.26, 0.4))))


def _bubble(random: Generator, tissue: Mask) -> Field:
    rim = _ring(random, _spot(random, tissue), random.uniform(500, 2000), wobble=0.03)
    return _blurred(drawn(tissue.shape, list(rim.ravel()), random.uniform(40, 130)), 10)


def _dirt(random: Generator, shape: tuple[int, ...]) -> Field:
    """Grey dust, and uneven light."""
    dust = _blurred(blotches(random, shape, 90) > 2.9, 15) * np.float32(0.3)
    return dust + np.abs(blotches(random, shape, 3000)) * np.float32(random.uniform(0, 0.02))


def _spot(random: Generator, tissue: Mask) -> NDArray[np.float64]:
    return np.asarray(random.choice(np.argwhere(tissue[::8, ::8]))[::-1] * 8.0)


def _ring(
    random: Generator, centre: NDArray[np.float64], radius_um: float, wobble: float
) -> NDArray[np.float64]:
    angles = np.linspace(0, 2 * np.pi, 201)
    bends = sum(np.sin(turns * angles + random.uniform(0, 7)) / turns for turns in (2, 3, 4))
    radii = radius_um / MPP * (1 + 2 * wobble * bends)
    return np.asarray(centre + (radii * np.stack([np.cos(angles), np.sin(angles)])).T)


def _blurred(mask: Mask, sigma_um: float) -> Field:
    image = Image.fromarray(mask).convert("L").filter(ImageFilter.GaussianBlur(sigma_um / MPP))
    return np.asarray(image, dtype=np.float32) / 255
