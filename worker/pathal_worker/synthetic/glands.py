"""Drawings of prostate glands and stroma in H&E colours. One pixel is one micron."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, map_coordinates

Pattern = Literal["benign", "3", "4", "5"]
Points = NDArray[np.complexfloating]
Colour = tuple[int, int, int]

SUPERSAMPLING = 2
STROMA_PX = 1024
LUMEN = (245, 241, 246)
COLLAGEN = (236, 168, 200)
CORPORA = (222, 132, 176)
NUCLEUS = (96, 54, 132)
CYTOPLASM: dict[Pattern, Colour] = {
    "benign": (226, 190, 222),
    "3": (200, 146, 202),
    "4": (200, 150, 202),
    "5": (198, 142, 194),
}
_TURN = np.exp(2j * np.pi * np.arange(96) / 96)


class _Sketch:
    """A transparent square to draw on. Points are complex numbers, with 0 at its centre."""

    def __init__(self, radius: float, rng: np.random.Generator) -> None:
        self.rng = rng
        self._half = int(radius * 1.6) + 8
        self._image = Image.new("RGBA", (2 * self._half * SUPERSAMPLING,) * 2)
        self._pen = ImageDraw.Draw(self._image)

    def blob(self, radius: float, roughness: float, lobes: int = 5) -> Points:
        """A closed outline round the centre."""
        waves = np.arange(2, lobes + 1)[:, None]
        phases = np.exp(2j * np.pi * self.rng.random(waves.shape))
        swell = (self.rng.uniform(0.3, 1, waves.shape) * (phases * _TURN**waves).real).sum(0)
        return np.asarray(_TURN * radius * (1 + roughness * swell / np.sqrt(len(waves))))

    def fill(self, outline: Points, colour: Colour, shade: float = 0) -> None:
        shift = self.rng.normal(0, shade)
        points = (outline + self._half * (1 + 1j)) * SUPERSAMPLING
        shaded = tuple(int(channel + shift) for channel in colour)
        self._pen.polygon(points.view(np.float64).tolist(), fill=shaded)

    def nucleus(self, at: complex, radius: float, axis: complex, stretch: float = 1.2) -> None:
        ring = _TURN[::8]
        oval = (ring.real * stretch + 1j * ring.imag / stretch) * axis / abs(axis)
        size = radius * self.rng.uniform(0.82, 1.18)
        self.fill(at + size * oval, NUCLEUS, shade=13)
        if radius > 3.2:  # Malignant nuclei are open, with a nucleolus.
            self.fill(at + 0.62 * size * oval, (142, 98, 168), shade=16)
            self.fill(at + 0.24 * size * ring, (88, 32, 112))

    def epithelium(self, base: Points, lumen: Points, pattern: Pattern, nucleus: float) -> None:
        """One layer of cells between two outlines, each with its nucleus near the base."""
        self.fill(base * (1 + 1.5 / np.abs(base)), (190, 112, 170))
        closed_base, closed_lumen = np.append(base, base[0]), np.append(lumen, lumen[0])
        arc = np.append(0, np.abs(np.diff(closed_base)).cumsum())
        walls = np.linspace(0, arc[-1], int(arc[-1] / (2.5 * nucleus)))
        feet, heads = np.interp(walls, arc, closed_base), np.interp(walls, arc, closed_lumen)
        self.fill(base, CYTOPLASM[pattern])
        cells = np.column_stack([feet[:-1], feet[1:], heads[1:], heads[:-1]])
        for cell in cells:
            self.fill(cell, CYTOPLASM[pattern], shade=7)
        self.fill(lumen, LUMEN)
        for cell in cells:
            foot, inward = cell[:2].mean(), cell[2:].mean() - cell[:2].mean()
            depth = nucleus + self.rng.uniform(1.5, 5)
            self.nucleus(foot + depth * inward / abs(inward), nucleus, inward)

    def scatter(self, outline: Points, spacing: float) -> Points:
        """Evenly but irregularly spread points inside an outline made by `blob`."""
        steps = np.arange(-self._half, self._half, spacing)
        grid = steps + 1j * steps[:, None] + spacing / 2 * (np.arange(len(steps)) % 2)[:, None]
        jitter = self.rng.normal(0, spacing / 6, (2, grid.size))
        points = (grid.ravel() + jitter[0] + 1j * jitter[1]) * self.rng.choice(_TURN)
        edge = np.interp(np.angle(points), np.angle(outline), np.abs(outline), period=2 * np.pi)
        return np.asarray(points[np.abs(points) < edge - spacing / 2])

    def tumour_cells(self, points: Points, pattern: Pattern, nucleus: float) -> None:
        for point in points:
            self.fill(point + 1.9 * nucleus * _TURN[::12], CYTOPLASM[pattern], shade=8)
        for point in points:
            self.nucleus(point, nucleus, self.rng.choice(_TURN), self.rng.uniform(1, 1.3))

    def finish(self) -> Image.Image:
        pixels = np.array(self._image.reduce(SUPERSAMPLING), dtype=np.float32)
        grain = gaussian_filter(self.rng.standard_normal(pixels.shape[:2]), 0.7)
        pixels[..., :3] += grain[..., None] * (248 - pixels[..., 1:2]).clip(0, 90) * 0.17
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _benign_gland(sketch: _Sketch, radius: float) -> None:
    """Large and open, with a folded lining of pale cells over flat basal cells."""
    rng = sketch.rng
    base = sketch.blob(radius * 0.9, 0.17, lobes=6)
    folds = np.abs(sketch.blob(1, 1, lobes=int(radius / 6)) + _TURN * 3) - 4
    lumen = base - _TURN * np.minimum(19 + radius * 0.2 * folds.clip(0), np.abs(base) * 0.7)
    sketch.epithelium(base, lumen, "benign", nucleus=2.9)
    for point in base[rng.random(len(base)) < radius / 260]:
        sketch.nucleus(point, 2.2, point * 1j, stretch=1.6)
    if rng.random() < 0.25:
        body = sketch.blob(np.abs(lumen).min() * 0.7, 0.06)
        for layer in (1, 0.8, 0.6, 0.35):
            sketch.fill(body * layer, CORPORA, shade=9)


def _small_gland(sketch: _Sketch, radius: float) -> None:
    """Pattern 3: round and separate, one layer of cells about a crisp lumen."""
    base = sketch.blob(radius * 0.95, 0.1, lobes=3)
    sketch.epithelium(base, base * (1 - 16 / radius), "3", nucleus=3.4)


def _cribriform_gland(sketch: _Sketch, radius: float) -> None:
    """Pattern 4: glands fused into one mass, with punched-out lumina."""
    outline = sketch.blob(radius * 0.95, 0.13)
    sketch.fill(outline * 1.03, (240, 218, 232))
    sketch.fill(outline, CYTOPLASM["4"])
    sketch.tumour_cells(sketch.scatter(outline, 10), "4", nucleus=3.5)
    for centre in sketch.scatter(outline * 1.04, 39):
        hole = sketch.blob(sketch.rng.uniform(7, 14), 0.12, lobes=3)
        sketch.fill(centre + hole * 1.3, CYTOPLASM["4"], shade=4)
        sketch.fill(centre + hole, LUMEN)


def _sheet(sketch: _Sketch, radius: float) -> None:
    """Pattern 5: a sheet with no lumina, shedding single cells into the stroma."""
    loose = sketch.scatter(sketch.blob(radius * 1.35, 0.08), 15)
    solid = sketch.scatter(sketch.blob(radius * 0.95, 0.22, lobes=7), 11)
    loose = loose[sketch.rng.random(len(loose)) < 0.5]
    sketch.tumour_cells(np.concatenate([loose, solid]), "5", nucleus=4.1)


_DRAWINGS: dict[Pattern, Callable[[_Sketch, float], None]] = {
    "benign": _benign_gland,
    "3": _small_gland,
    "4": _cribriform_gland,
    "5": _sheet,
}


def draw_gland(pattern: Pattern, radius: float, rng: np.random.Generator) -> Image.Image:
    """Return a square RGBA image with the gland at its centre."""
    sketch = _Sketch(radius, rng)
    _DRAWINGS[pattern](sketch, radius)
    return sketch.finish()


def draw_stroma(rng: np.random.Generator) -> Image.Image:
    """Return a square of wavy collagen and spindle cells that tiles without a seam."""

    def noise(*sigma: float) -> NDArray[np.float64]:
        spectrum = np.fft.rfft2(rng.standard_normal((STROMA_PX, STROMA_PX)))
        down, across = np.fft.fftfreq(STROMA_PX)[:, None], np.fft.rfftfreq(STROMA_PX)
        blur = np.exp(-2 * np.pi**2 * ((sigma[0] * down) ** 2 + (sigma[1] * across) ** 2))
        field = np.fft.irfft2(spectrum * blur)
        return np.asarray(field / field.std())

    density = 1 + 0.2 * noise(0.9, 7) + 0.17 * noise(5, 28) + 0.05 * noise(0.6, 0.6)
    density *= (1 - 1.4 * (noise(1.6, 15) - 1.4)).clip(0.12, 1)
    flat = LUMEN * (np.divide(COLLAGEN, LUMEN) ** density[..., None])
    fibres = Image.fromarray(flat.clip(0, 255).astype(np.uint8))
    pen = ImageDraw.Draw(fibres)
    for x, y, length in rng.uniform((0, 0, 6), (STROMA_PX - 16, STROMA_PX - 4, 16), (900, 3)):
        pen.ellipse((x, y, x + length, y + rng.uniform(2, 3.6)), fill=(116, 70, 150))
    y, x = np.indices((STROMA_PX, STROMA_PX))
    flow = [y + 34 * noise(70, 50) + 1.6 * noise(14, 7), x + 14 * noise(60, 60)]
    bands = [map_coordinates(band, flow, order=1, mode="grid-wrap") for band in fibres.split()]
    return Image.fromarray(np.dstack(bands))
