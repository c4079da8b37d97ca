"""How much a region looks like pen ink.

Each clue alone has an innocent look-alike: blood is red, melanin is black, a core is a long even
band, and a follicle is smooth, dark and round. So the clues are weighed together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pathal_worker.tissue.appearance import Appearance
from pathal_worker.tissue.masks import Field, Mask, smooth, widen, without_holes
from pathal_worker.tissue.stains import Stains

Box = tuple[slice, slice]

MIN_STRENGTH = 0.12
SAME_HUE = 0.975  # a cosine
USUAL_STROKE_UM = 1100
MAX_STROKE_UM = 3000
USUAL_MARK_MM2 = 0.3


@dataclass(frozen=True)
class Region:
    box: Box  # in the slide's cells, with a margin round the region
    cells: Mask  # within the box


class _Clues(NamedTuple):
    """Most are logarithms of ratios."""

    grain: float  # for its density, against the tissue's: ink darkens, and adds no detail
    bare: float  # how far it has less grain than any tissue in focus
    speckle: float  # the unevenness of its own colour, from cell to cell
    strength: float  # of the colour that it adds to its surroundings
    darkness: float  # against the tissue's usual
    strangeness: float  # of that colour, to the slide's stains
    garishness: float  # how yellow it is, or how blue or green on a slide that is neither
    overlay: float  # how far it adds the same to all that it crosses, and does not replace it
    raggedness: float  # of its outline
    ring: float  # 1 for an even band that closes on itself
    stroke: float  # 1 for a long even band in a strange colour
    crossing: float  # 1 if that band is very even, and runs over tissue
    like_tissue: float  # 1 in H&E's colours, with the tissue's grain or as a focus within it
    excess_width: float
    smallness: float


# A logistic regression on regions of the `tissue` benchmark's slides below seed 1000, and of like
# ones, rounded. Those for garishness, width and the yes-or-no clues were set by hand.
_WEIGHTS = _Clues(
    grain=-1.4,
    bare=0.8,
    speckle=-0.9,
    strength=1.15,
    darkness=1.1,
    strangeness=0.6,
    garishness=6.0,
    overlay=1.4,
    raggedness=-1.5,
    ring=3.0,
    stroke=1.2,
    crossing=2.0,
    like_tissue=-4.0,
    excess_width=-4.0,
    smallness=-1.3,
)
_BIAS = -7.7


@dataclass(frozen=True)
class Assessment:
    region: Region
    log_odds: float  # that it is ink
    dye: Field  # the density that it adds, in red, green and blue
    width_um: float  # at its widest


def judge(
    look: Appearance, stains: Stains, region: Region, ink: Mask, pens: list[Field]
) -> Assessment | None:
    """None for what cannot be a stroke. `ink` and `pens` are those found so far."""
    box, cells = region.box, region.cells
    outside = widen(cells, 4) & ~widen(cells, 2) & ~widen(ink[box], 3)
    depth = ndimage.distance_transform_cdt(cells, "taxicab")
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
    speckle = np.abs(stains.filter_for(hue) @ (look.density[:, *box][:, core] - densities))
    raggedness = ((smooth(cells, deepest | 1) > 0.5) ^ cells).sum() / rim.sum()
    is_ring = (without_holes(cells) & ~cells).sum() > 0.3 * cells.sum() and raggedness < 0.7
    is_stroke = cells.sum() > 16 * deepest**2 and raggedness < 0.9  # four widths long
    red, green, blue = hue
    is_strange = stains.strangeness(hue) > 40
    like_h_and_e = red < green + 0.05 and blue < 0.6 * green and not is_among(dye, pens)
    amid_tissue = np.median(blurred[:, outside].max(axis=0)) > stains.strength / 4
    coolness = (red - green) * (stains.hue[0] < stains.hue[1] + 0.05)
    is_focus = not (is_ring or (is_stroke and amid_tissue)) and least_grain > stains.grain / 6
    clues = _Clues(
        grain=np.clip(np.log(grain / stains.grain), -2.5, 1),
        bare=np.clip(-5 - np.log(grain), 0, 2),
        speckle=np.log(np.median(speckle) / strength + 0.005),
        strength=np.log(min(strength, 2.5)),
        darkness=np.clip(np.log(np.median(strengths) / stains.strength), -1, 2),
        strangeness=np.log1p(stains.strangeness(hue)),
        # A dye takes light away in every colour. A step from one tissue to another need not.
        garishness=np.clip(max(coolness, blue - green - 0.35), 0, 0.4) * (hue.min() > -0.1),
        overlay=_overlay(blurred.sum(axis=0), inside, outside, rim, strength),
        raggedness=np.log(raggedness + 0.03),
        ring=is_ring,
        stroke=is_stroke and is_strange,
        crossing=is_stroke and is_strange and raggedness < 0.5 and amid_tissue,
        like_tissue=like_h_and_e and (is_focus or grain > 0.7 * stains.grain),
        excess_width=max(0, np.log(width_um / USUAL_STROKE_UM)),
        smallness=max(0, np.log(look.area_cells(USUAL_MARK_MM2) / cells.sum())),
    )
    return Assessment(region, float(np.dot(clues, _WEIGHTS)) + _BIAS, dye, width_um)


def is_among(dye: Field, pens: list[Field]) -> bool:
    return any(dye @ pen > SAME_HUE * np.linalg.norm(dye) * np.linalg.norm(pen) for pen in pens)


def _overlay(darkness: Field, inside: Mask, outside: Mask, rim: Mask, strength: float) -> float:
    """Along the rim, the step across it is steadier under ink, and the inside is for tissue."""
    sums = smooth(np.stack([darkness * inside, darkness * outside, inside, outside]), 9)[:, rim]
    sums = sums[:, sums[2:].min(axis=0) > 0.01]
    if not sums.size:
        return 0.0
    within, without = sums[:2] / sums[2:]
    noise = 0.08 * strength
    return float(np.log((within.std() + noise) / ((within - without).std() + noise)))
