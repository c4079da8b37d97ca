"""How each cell of a slide looks against the slide's own glass: its colour and its grain."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from pathal_worker.tissue.masks import Field, Mask, border, pieces_touching, smooth, widen

CELL_UM = 32
MAX_SIDE_CELLS = 2048
# In grey levels. Keeps the noise of the darkest pixels from passing for colour or grain.
DARK_OFFSET = 8
MIN_GLASS, USUAL_GLASS = 120, 243  # in grey levels
# Glass and faded tissue overlap: noisy glass has up to the first, and such tissue over the second.
MAX_GLASS_GRAIN = 0.004
MIN_FADED_GRAIN = 0.0012


@dataclass(frozen=True)
class Appearance:
    """Arrays over square cells, from the top left corner. A last part of a cell is left off."""

    cell_um: float
    colour: Field  # [3, rows, columns]: red, green and blue, from 0 to 255
    density: Field  # the same as optical densities, in which glass is 0 and dyes add up
    blurred: Field  # the density, over three cells
    grain: Field  # the contrast of detail finer than a cell, which a layer of ink does not add to
    glass_grain: float

    def grain_for(self, grain: Field, strength: Field) -> Field:
        """Grain over the glass's, for a unit of density: high in tissue, and low under ink."""
        return np.asarray(np.maximum(grain - self.glass_grain, 1e-4) / (strength + 0.2))

    def cells(self, length_um: float) -> int:
        return max(1, round(length_um / self.cell_um))

    def area_cells(self, area_mm2: float) -> float:
        return area_mm2 * (1000 / self.cell_um) ** 2


def look_at(overview: Image.Image, mpp: float) -> Appearance:
    longest_um = max(overview.size) * mpp
    cell_um = max(CELL_UM, longest_um / MAX_SIDE_CELLS)
    columns, rows = (max(1, int(side * mpp / cell_um + 0.01)) for side in overview.size)
    right, bottom = np.minimum(np.array([columns, rows]) * cell_um / mpp, overview.size)
    fine = overview.resize((2 * columns, 2 * rows), Image.Resampling.HAMMING, (0, 0, right, bottom))
    colour = np.stack([np.asarray(band.convert("F").reduce(2)) for band in fine.split()])
    grain = _detail(fine) / (colour.mean(axis=0) + 2 * DARK_OFFSET)

    white = colour.min(axis=0) >= 254
    black = pieces_touching(border(white.shape), colour.max(axis=0) < 6)
    glass, glass_grain = _glass(colour, grain, white, black)
    density = np.log((glass[:, None, None] + DARK_OFFSET) / (colour + DARK_OFFSET))
    # Scanners pad with pure white or black, which the next cell has a share of.
    padding = widen(black, 2) | (white if glass.min() > 250 else widen(white, 1) & (density[1] < 0))
    density[:, padding] = 0
    grain[padding] = 0
    return Appearance(cell_um, colour, density, smooth(density, 3), grain, glass_grain)


def _detail(fine: Image.Image) -> Field:
    """How far pixels lie from their neighbours' mean. A lone edge or speck is not grain."""
    grey = np.pad(np.asarray(fine.convert("L")), 1, mode="edge").astype(np.int16)
    around = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    apart = np.abs(around - 4 * grey[1:-1, 1:-1])
    cells = (
        apart[::2, ::2] + apart[::2, 1::2] + apart[1::2, ::2] + apart[1::2, 1::2]
    ) / np.float32(16)
    # A grey opening by two cells, which SciPy takes ten times as long over.
    for extreme, margin in ((np.minimum, (0, 1)), (np.maximum, (1, 0))):
        cells = np.pad(cells, margin, mode="edge")
        cells = extreme(cells[1:], cells[:-1])
        cells = extreme(cells[:, 1:], cells[:, :-1])
    return smooth(cells, 3)


def _glass(colour: Field, grain: Field, white: Mask, black: Mask) -> tuple[Field, float]:
    """Its colour and grain: those of the brightest cells that are many, even and not padding."""
    step = max(1, round(np.sqrt(white.size / 50_000)))
    sample = np.s_[..., ::step, ::step]
    colour, grain, white, black = colour[sample], grain[sample], white[sample], black[sample]
    has_white = white.mean() > 0.02
    # With no glass in view, it is neutral, and no darker than what is.
    level = 255 if has_white else max(USUAL_GLASS, np.quantile(colour, 0.999))
    unseen = np.full(3, level, dtype=np.float32), 0.0
    scanned = ~white & ~black
    even = scanned & (grain < MAX_GLASS_GRAIN) & (colour[1] > MIN_GLASS)
    # What is even and pink is a stain. Beside white, which may be the glass, it need only be pale.
    even &= colour[1] > (0.95 if has_white else 0.87) * colour[[0, 2]].max(axis=0)
    if even.sum() <= 0.02 * scanned.sum():
        return unseen

    brightness = colour.mean(axis=0)
    counts = np.convolve(
        np.bincount(brightness[even].astype(int), minlength=256), [1, 1, 1], "same"
    )
    peaks = (counts == ndimage.maximum_filter1d(counts, 5)) & (counts > counts.max() / 5)
    cells = even & (np.abs(brightness - np.flatnonzero(peaks)[-1] - 0.5) <= 2)
    glass, glass_grain = np.median(colour[:, cells], axis=1), float(np.median(grain[cells]))
    # Glass can be lilac. But if it is grainy too, and nothing lies on it, it is a faded section.
    is_lilac = glass[1] < 0.985 * glass[[0, 2]].min()
    is_empty = (scanned & (colour[1] < 0.93 * glass[1])).mean() < 0.002
    return (
        unseen if is_lilac and is_empty and glass_grain > MIN_FADED_GRAIN else (glass, glass_grain)
    )
