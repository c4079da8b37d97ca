"""Pen marks on an overview, to fit the ink finder on. The `tissue` benchmark draws its own."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from benchmarks._sections import MPP, Field, Mask, blotches

SHRINKING = 3
OVERVIEW_MPP = SHRINKING * MPP
# The colour of a full stroke on clear glass. The commonest pens come twice.
PENS = (
    *[(25, 25, 30), (60, 62, 70), (20, 70, 190), (30, 40, 110), (60, 150, 220), (40, 110, 200)],
    *[(20, 130, 130), (40, 140, 70), (205, 30, 35), (235, 60, 80), (95, 40, 140), (240, 120, 20)],
)
_ALONG = np.linspace(0, 1, 90)

Line = NDArray[np.float64]  # [points, 2]: x and y


@dataclass(frozen=True)
class Mark:
    amount: Field  # 1 for a full layer
    colour: Field  # the share of red, green and blue light that a full layer leaves
    is_pigment: bool  # It hides what lies beneath, where a dye only filters it.

    def over(self, light: Field) -> Field:
        amount = self.amount[..., None]
        if self.is_pigment:
            return np.asarray(light + amount.clip(0, 0.97) * (self.colour - light))
        return np.asarray(light * np.exp(amount * np.log(self.colour)))


def draw_mark(random: Generator, tissue: Mask) -> tuple[Mark, Mask]:
    """A mark, streaked, mottled or dry, and where it lies."""
    width = random.uniform(250, 1000) / OVERVIEW_MPP
    places = random.choice(np.argwhere(tissue), 3)[:, ::-1].astype(float)
    if random.random() < 0.1:
        layers = _letters(random, tissue.shape, places[0])
    else:
        streaks = random.choice([0, 0.25, 0.5])
        lines = _lines(random, places, width)
        layers = np.sum([_stroke(random, tissue.shape, line, width, streaks) for line in lines], 0)
    # A hand's pressure varies, and with it the width.
    wobble = random.choice([0, 0.15, 0.3]) * _noise(random, tissue.shape, random.uniform(200, 900))
    within = ndimage.uniform_filter(np.float32(layers > 0), 13) > 0.55 + wobble.clip(-1, 0.4)
    layers = ndimage.gaussian_filter(layers * within, random.uniform(0.3, 4))
    mottle = random.choice([0, 0, 0.2, 0.4]) * _noise(random, tissue.shape, random.uniform(25, 200))
    amount = layers * (1 + mottle).clip(0) * random.uniform(0.35, 1)
    if random.random() < 0.2:  # A dry pen skips.
        wet = _noise(random, tissue.shape, random.uniform(25, 70)) > random.uniform(-1.2, -0.3)
        amount *= ndimage.gaussian_filter(wet.astype(np.float32), 1)
    colour = (np.array(PENS[random.integers(len(PENS))]) / 255) ** random.uniform(0.85, 1.15, 3)
    mark = Mark(amount.astype(np.float32), colour.astype(np.float32), random.random() < 0.4)
    return mark, layers > 0.2


def _lines(random: Generator, places: Line, width: float) -> list[Line]:
    def loop(centre: Line, radius: float, turns: float) -> Line:
        angles = random.uniform(0, 7) + 2 * np.pi * turns * _ALONG
        circle = np.column_stack([np.cos(angles) * random.uniform(0.8, 1.3), np.sin(angles)])
        return np.asarray(centre + circle * radius * (1 + 0.18 * _ALONG[:, None]))

    def line(centre: Line, length: float) -> Line:
        angle, bend = random.uniform(0, 7), random.normal(0, length / 20, 2)
        straight = np.outer((_ALONG - 0.5) * length, [np.cos(angle), np.sin(angle)])
        return np.asarray(centre + straight + np.outer(np.sin(4 * _ALONG), bend))

    radius = random.uniform(1300, 3000) / OVERVIEW_MPP
    dotted = loop(places[0], radius, 1)[:: random.integers(14, 30)]
    kinds = (
        [loop(places[0], radius, random.uniform(0.9, 1.15))],
        [loop(places[0], radius, random.uniform(0.3, 0.7))],
        [loop(place, width * random.uniform(1.1, 2), 1.1) for place in places],
        [line(places[0], radius * random.uniform(1, 4))],
        [line(places[0], 1.5 * radius) for _ in range(2)],
        [line(dot, width * random.uniform(0.1, 0.8)) for dot in dotted],
    )
    return kinds[random.integers(len(kinds))]


def _stroke(
    random: Generator, shape: tuple[int, ...], line: Line, width: float, streaks: float
) -> Field:
    image = Image.new("F", (shape[1], shape[0]))
    draw = ImageDraw.Draw(image)
    draw.line(line.ravel().tolist(), 1, round(width))
    for point in line.tolist():
        draw.circle(point, width / 2, 1)
    if streaks:  # A felt tip's fibres, and the pool where it is lifted.
        forward = np.gradient(line, axis=0)
        across = forward[:, ::-1] * (1, -1) / np.linalg.norm(forward, axis=1, keepdims=True)
        for offset in np.arange(2 - width / 2, width / 2 - 1, 3):
            fibre = (line + across * offset).ravel().tolist()
            draw.line(fibre, 1 + streaks * random.uniform(-1, 0.6), 3)
        draw.circle(line[-1].tolist(), width / 2, 1.7)
    return np.asarray(image)


def _letters(random: Generator, shape: tuple[int, ...], place: Line) -> Field:
    image, font = Image.new("L", (shape[1], shape[0])), ImageFont.load_default(3000 / OVERVIEW_MPP)
    text = "".join(random.choice(list("ABCLRT234x"), 2))
    ImageDraw.Draw(image).text(place.tolist(), text, 255, font, "mm", stroke_width=4)
    return np.asarray(image, np.float32) / 255


def _noise(random: Generator, shape: tuple[int, ...], size_um: float) -> Field:
    return blotches(random, shape, size_um / SHRINKING)
