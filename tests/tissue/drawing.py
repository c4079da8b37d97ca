"""Synthetic slides at 4 µm a pixel, drawn as optical densities, in which dyes add up."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WIDTH, HEIGHT = 1536, 1024
GLASS = (243, 243, 243)
H_AND_E = (0.3, 0.7, 0.25)
HAEMATOXYLIN = (0.65, 0.7, 0.29)
DAB = (0.4, 0.7, 0.9)


def shape(kind, *arguments, **options):
    """A mask of what this method of ImageDraw draws."""
    image = Image.new("L", (WIDTH, HEIGHT))
    getattr(ImageDraw.Draw(image), kind)(*arguments, **options)
    return np.asarray(image) > 0


def discs(centres, radius):
    return np.any([shape("circle", centre, radius, 1) for centre in centres], axis=0)


def ring(centre, radius, width):
    return shape("circle", centre, radius, outline=1, width=width)


@cache
def noise(size_px, seed=0):
    """From 0 to 1."""
    cells = np.random.default_rng(seed).random((HEIGHT // size_px, WIDTH // size_px), np.float32)
    return np.asarray(Image.fromarray(cells).resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))


def stained(mask, dye, strength=1.0):
    """With the grain of cells, and coarser clouds."""
    amount = mask * (0.7 * noise(2) + 0.9 * noise(6) + 0.4 * noise(32, seed=1)) * strength
    return amount[..., None] * np.float32(dye)


def inked(mask, colour, opacity=1.0, *, mottled=False):
    """A pen's colour on bare glass, a little out of focus."""
    soft = Image.fromarray(mask).convert("L").filter(ImageFilter.GaussianBlur(3))
    amount = np.asarray(soft, np.float32) / 255 * opacity
    if mottled:
        amount *= 0.4 + 1.2 * noise(24, seed=2)
    return amount[..., None] * -np.log(np.float32(colour) / 255)


def on_glass(density, glass=GLASS):
    return (np.exp(-density) * np.float32(glass)).round().astype(np.uint8)


SECTION = shape("ellipse", (100, 100, 1436, 924), 1)
CORE = shape("line", [(200, 650), (1300, 560)], 1, 200)
