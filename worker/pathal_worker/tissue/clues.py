"""How much a region looks like pen ink.

Each clue alone has an innocent look-alike: blood is red, melanin is black, a core is a long even
band, and a follicle is smooth, dark and round. So the clues are weighed together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pathal_worker.tissue.appearance import Appearance
from pathal_worker.tissue.masks import Field, Mask, depths, smooth, widen, without_holes
from pathal_worker.tissue.stains import Stains

Box = tuple[slice, slice]

MIN_STRENGTH = 0.12
SAME_HUE = 0.975  # a cosine
USUAL_STROKE_UM = 900
MAX_STROKE_UM = 3000


@dataclass(frozen=True)
class Region:
    box: Box  # in the slide's cells, with a margin round the region
    cells: Mask  # within the box


class _Clues(NamedTuple):
    """Most are logarithms of ratios."""

    grain: float  # for its density, against the tissue's: ink darkens, and adds no detail
    least_grain: float  # the same where it is smoothest, as a stroke is on bare glass
    speckle: float  # the unevenness of its own colour, from cell to cell
    strength: float  # of the colour that it adds to its surroundings
    strangeness: float  # of that colour, to the slide's stains
    garishness: float  # how yellow it is, or how blue or green on a slide that is neither
    like_h_and_e: float  # 1 in their colours, unless a pen of that colour has been found
    overlay: float  # how far it adds the same to all that it crosses, and does not replace it
    raggedness: float  # of its outline, at the scale of its width
    roughness: float  # of its outline, over a few cells
    excess_width: float
    ring: float  # 1 for an even band that closes on itself
    band: float  # from 0 to 1: how long it is, and how even in width
    strange_band: float  # the same, as far as its colour is strange too
    strange_dot: float  # likewise, how round it is
    strange_on_glass: float  # and how much of what lies round it is bare glass
    mixture: float  # how far its cells differ in hue, and not only in the amount of one dye


# A logistic regression, as `python -m benchmarks ink-weights` prints it. Run that again after any
# change to a clue, to the suspects or to the slide's stains.
WEIGHTS = _Clues(
    grain=-0.21,
    least_grain=-1.87,
    speckle=-1.11,
    strength=1.53,
    strangeness=0.23,
    garishness=7.38,
    like_h_and_e=-0.87,
    overlay=1.83,
    raggedness=-0.54,
    roughness=-0.12,
    excess_width=-1.55,
    ring=6.03,
    band=0.18,
    strange_band=2.58,
    strange_dot=1.97,
    strange_on_glass=0.29,
    mixture=-0.77,
)
_BIAS = -10.53


@dataclass(frozen=True)
class Assessment:
    region: Region
    clues: _Clues
    log_odds: float  # that it is ink
    dye: Field  # the density that it adds, in red, green and blue
    width_um: float  # at its widest


def judge(
    look: Appearance, stains: Stains, region: Region, ink: Mask, pens: list[Field]
) -> Assessment | None:
    """None for what cannot be a stroke. `ink` and `pens` are those found so far."""
    box, cells = region.box, region.cells
    outside = widen(cells, 4) & ~widen(cells, 2) & ~widen(ink[box], 3)
    depth = depths(cells, look.cells(MAX_STROKE_UM / 2) + 1)
    deepest = int(depth.max())
    width_um = 2 * deepest * look.cell_um
    if not outside.any() or width_um > MAX_STROKE_UM:
        return None
    rim, core = depth == 1, depth >= min(3, deepest)
    inside = core & (depth <= 5)
    blurred = look.blurred[:, *box]
    dye = blurred[:, inside].mean(axis=1) - blurred[:, outside].mean(axis=1)
    if dye.max() < MIN_STRENGTH:
        return None

    strength = float(np.linalg.norm(dye))
    hue = dye / strength
    densities = blurred[:, core]
    strengths = np.linalg.norm(densities, axis=0)
    least_grain, grain = np.quantile(look.grain_for(look.grain[box][core], strengths), (0.1, 0.5))
    detail = look.density[:, *box][:, core] - densities
    speckle = np.abs(stains.filter_for(hue) @ detail)
    raggedness, roughness = (
        ((smooth(cells, side) > 0.5) ^ cells).sum() / rim.sum() for side in (deepest | 1, 9)
    )
    usual_width, band = _as_band(depth[cells])
    strangeness = np.log1p(stains.strangeness(hue))
    is_strange = min(strangeness / 4, 1)
    is_glass = np.linalg.norm(blurred[:, outside], axis=0) < 0.3 * stains.strength + 0.02
    red, green, blue = hue
    coolness = (red - green) * (stains.hue[0] < stains.hue[1] + 0.05)
    clues = _Clues(
        grain=np.clip(np.log(grain / stains.grain), -2.5, 1),
        least_grain=np.clip(np.log(least_grain / stains.grain), -3, 1),
        speckle=np.log(np.median(speckle) / strength + 0.005),
        strength=np.log(min(strength, 2.5)),
        strangeness=strangeness,
        # A dye takes light away in every colour. A step from one tissue to another need not.
        garishness=np.clip(max(coolness, blue - green - 0.35), 0, 0.4) * (hue.min() > -0.1),
        like_h_and_e=red < green + 0.05 and blue < 0.6 * green and not is_among(dye, pens),
        overlay=_overlay(blurred.sum(axis=0), inside, outside, rim, strength),
        raggedness=np.log(raggedness + 0.03),
        roughness=max(np.log(roughness + 0.03), -1.5),
        excess_width=max(0, np.log(usual_width * look.cell_um / USUAL_STROKE_UM)),
        ring=raggedness < 0.7 and (without_holes(cells) & ~cells).sum() > 0.3 * cells.sum(),
        band=band,
        strange_band=is_strange * band,
        strange_dot=is_strange * np.interp(cells.sum() / (np.pi * deepest**2), (1.6, 2.6), (1, 0)),
        strange_on_glass=is_strange * is_glass.mean(),
        mixture=_mixture(detail, densities.mean(axis=1)),
    )
    return Assessment(region, clues, float(np.dot(clues, WEIGHTS)) + _BIAS, dye, width_um)


def is_among(dye: Field, pens: list[Field]) -> bool:
    return any(dye @ pen > SAME_HUE * np.linalg.norm(dye) * np.linalg.norm(pen) for pen in pens)


def _as_band(depth: NDArray[np.uint8]) -> tuple[float, float]:
    """From its cells' depths: its usual width, and from 0 to 1 how like a long even band it is.

    A band's area is its outline times half its width. If that is even, the mean depth is a quarter.
    """
    outline = (depth <= 2).sum() / 2
    width = 2 * len(depth) / outline
    length = np.log(len(depth) / width**2)
    unevenness = np.log(4 * (depth.mean() - 0.5) / width)
    is_long = np.interp(length, (1.3, 2.3), (0, 1))
    return width, float(is_long * np.interp(unevenness, (0.1, 0.3), (1, 0)))


def _mixture(detail: Field, colour: Field) -> float:
    """The cells' detail across their mean colour, over that along it."""
    hue = colour / np.linalg.norm(colour)
    along = hue @ detail
    across = np.linalg.norm(detail - np.outer(hue, along), axis=0)
    return float(np.log((np.median(across) + 0.002) / (np.median(np.abs(along)) + 0.002)))


def _overlay(darkness: Field, inside: Mask, outside: Mask, rim: Mask, strength: float) -> float:
    """Along the rim, the step across it is steadier under ink, and the inside is for tissue."""
    sums = smooth(np.stack([darkness * inside, darkness * outside, inside, outside]), 9)[:, rim]
    sums = sums[:, sums[2:].min(axis=0) > 0.01]
    if not sums.size:
        return 0.0
    within, without = sums[:2] / sums[2:]
    noise = 0.08 * strength
    return float(np.log((within.std() + noise) / ((within - without).std() + noise)))
