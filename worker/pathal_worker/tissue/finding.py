"""Telling tissue from glass, pen ink and edges, on a small overview of the slide."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pathal_worker.tissue.appearance import Appearance
from pathal_worker.tissue.edges import find_lines
from pathal_worker.tissue.hairlines import find_hairlines
from pathal_worker.tissue.ink import find_marks
from pathal_worker.tissue.masks import (
    Mask,
    closed,
    label,
    narrow,
    opened,
    pieces_over,
    pieces_touching,
    smooth,
    widen,
    without_holes,
)

# Chroma is the difference in density between the most and the least absorbed colour.
CLEAR_CHROMA = 0.04
FAINT_CHROMA = 0.011
DENSE = 0.2
HALO_UM = 160
GAP_UM = 130
FAT_GAP_UM = 450
MAX_LUMEN_MM2 = 0.25
# A tenth of a millimetre square: dust goes, and a fragment with a few glands stays.
MIN_PIECE_MM2 = 0.01
MIN_SECTION_MM2 = 1.0
MAX_SCRAP_MM2 = 0.15
MAX_CLUSTER_MM2 = 0.05
SMEAR_GAP_UM = 1200
MIN_SMEAR_CLUSTERS = 25
MIN_BROWN_PIECE_MM2 = 0.1


@dataclass(frozen=True)
class TissueMap:
    """Masks of [rows, columns], over square cells."""

    cell_um: float
    tissue: Mask
    ink: Mask
    edges: Mask
    # Not taken for tissue, though it might be: it is under ink or an edge, or is grey or faint.
    maybe: Mask

    def area_mm2(self, mask: Mask) -> float:
        return float(mask.sum()) * (self.cell_um / 1000) ** 2

    def corrected(self, added: Mask, removed: Mask) -> "TissueMap":
        return replace(
            self,
            tissue=(self.tissue | added) & ~removed,
            ink=self.ink & ~added,
            edges=self.edges & ~added,
            maybe=self.maybe & ~added & ~removed,
        )


def map_tissue(look: Appearance, *, drop_ink: bool = True) -> TissueMap:
    lines = find_lines(look)
    ink, edges = find_marks(look, lines)
    edges |= find_hairlines(look.density) & ~ink
    ink &= drop_ink
    barred = ink | edges
    hues = _hues(look)
    seen, grey = _tissue(look, hues, barred, edges)
    seen = pieces_over(look.area_cells(MIN_PIECE_MM2), seen & ~barred)
    # A scrap that touches ink may as well be the ink's pale end.
    scraps = pieces_touching(
        widen(ink, 1), seen & ~pieces_over(look.area_cells(MAX_SCRAP_MM2), seen)
    )
    unsure = opened((grey | hues.tinted) & ~barred & ~widen(seen, 1), look.cells(100))
    hidden = _hidden(look, seen, ink, barred) if barred.any() else barred
    return TissueMap(look.cell_um, seen & ~scraps, ink, edges, hidden | unsure | scraps)


class _Hues(NamedTuple):
    clear: Mask  # in a stain's colour beyond doubt
    strong: Mask  # and dense as well
    faint: Mask  # barely so, and with more grain than the glass
    tinted: Mask  # barely so, whatever its grain
    dull: Mask  # grainy, and grey or brown
    speckled: Mask  # grainy and dense in most cells, in any colour or mix of colours
    bleached: Mask  # grainy, and too pale to have a colour, as fat can be
    brown: Mask  # as strongly as DAB
    specks: Mask  # single cells and small clusters, away from other tissue


def _hues(look: Appearance) -> _Hues:
    red, green, blue = look.blurred
    most, own = look.blurred.max(axis=0), look.density.max(axis=0)
    chroma = most - look.blurred.min(axis=0)
    # The blur reaches past the tissue's border, and the cell's own density does not.
    filled = (own > 0.65 * most) & (most > FAINT_CHROMA)
    # Glass and mountant yellow with age. No counterstain is yellow.
    yellowish = blue > np.maximum(red, green) - 0.1 * chroma
    dyed = (chroma > 0.12 * most) & ~yellowish
    clear = filled & dyed & (np.minimum(chroma, most) > CLEAR_CHROMA)
    tint = (green - np.minimum(red, blue)) * (filled & dyed)
    above_glass = smooth(look.grain, 5) > 1.3 * look.glass_grain + 0.0003
    grainy = look.grain > max(3 * look.glass_grain, 0.003)
    dots = (own > np.maximum(CLEAR_CHROMA, 1.5 * most)) & (look.density.min(axis=0) > 0)
    large = pieces_over(look.area_cells(MAX_CLUSTER_MM2), own > 2 * CLEAR_CHROMA)
    return _Hues(
        clear=clear,
        strong=clear & (chroma > 2 * CLEAR_CHROMA),
        faint=(tint > FAINT_CHROMA) & above_glass,
        tinted=tint > 2 * FAINT_CHROMA,
        dull=filled & grainy & ~clear & (most > CLEAR_CHROMA),
        speckled=smooth(filled & grainy & (most > CLEAR_CHROMA), 5) > 0.5,
        bleached=smooth(grainy & (most < DENSE / 2), 3) > 0.5,
        brown=yellowish & (chroma > 2 * CLEAR_CHROMA),
        specks=dots & ~widen(large, look.cells(300)),
    )


def _tissue(look: Appearance, hues: _Hues, barred: Mask, edges: Mask) -> tuple[Mask, Mask]:
    """What is taken for tissue, and all that is grainy, wide and grey or brown."""
    section_cells = look.area_cells(MIN_SECTION_MM2)
    beside_edge = widen(edges, look.cells(400))
    seen = _with_fat(look, hues.clear & ~barred, hues.faint & ~widen(barred, look.cells(150)))

    # Mountant and dirt are brown or grey too, so these colours need size or a stain beside them.
    free = ~barred & ~beside_edge
    brown = hues.dull & hues.brown & ~barred
    solid = opened(hues.speckled & free, look.cells(100))
    grey = solid | opened(hues.bleached & free, look.cells(200))
    seen |= pieces_over(section_cells, solid)
    seen |= pieces_over(look.area_cells(MIN_BROWN_PIECE_MM2), brown & free)
    # A pale counterstain goes right up to DAB, and is wider than the smear that JPEG leaves.
    pale = opened(closed(hues.faint | hues.dull, 1) & free, look.cells(200))
    seen |= pieces_touching(widen(seen, 2), grey | brown | pale)

    # Cracks close, but not the neck between two cores of a microarray.
    seen |= opened(closed(seen, look.cells(GAP_UM / 2)), look.cells(100))
    sections = pieces_over(section_cells, seen)
    # By an edge, a pale scrap is a fleck of mountant.
    seen &= ~pieces_touching(beside_edge, seen) | pieces_touching(sections | hues.strong, seen)
    seen |= _filled_holes(look, seen)

    # Beside a solid section, specks are its crumbs, unless they spread far more widely.
    if not pieces_over(section_cells, smooth(hues.clear | hues.dull, look.cells(300)) > 0.7).any():
        sections[:] = False
    smear = _smear(look, hues.specks & ~widen(barred | sections, look.cells(300)))
    return seen | smear if smear.sum() > 2 * sections.sum() else seen, grey


def _with_fat(look: Appearance, clear: Mask, faint: Mask) -> Mask:
    """Fat is a lace of faint walls, with wider gaps than other tissue has."""
    most = look.blurred.max(axis=0)
    # JPEG smears the colour of dense tissue over the glass round it.
    halo = widen(most > DENSE, look.cells(HALO_UM))
    fat = opened(closed((clear | faint) & ~halo, look.cells(FAT_GAP_UM / 2)), look.cells(100))
    beside_fat = widen(fat, look.cells(HALO_UM) + 1)
    return np.asarray(fat | (clear | faint) & beside_fat | clear & (most > DENSE / 2))


def _filled_holes(look: Appearance, walls: Mask) -> Mask:
    """Lumens, and larger holes with any more grain than glass: fat too faded to have a colour."""
    holes = without_holes(walls) & ~walls
    pieces = label(holes)
    areas = np.bincount(pieces[holes], minlength=1)
    inner = narrow(holes, 4)
    counts, sums = (np.bincount(pieces[inner], w, len(areas)) for w in (None, look.grain[inner]))
    grainy = sums > (1.25 * look.glass_grain + 0.0003) * counts
    return np.asarray(holes & (grainy | (areas < look.area_cells(MAX_LUMEN_MM2)))[pieces])


def _smear(look: Appearance, specks: Mask) -> Mask:
    """The glass that a crowd of stained specks is spread over, as in cytology."""
    if not specks.any():
        return specks
    reach = look.cells(SMEAR_GAP_UM / 2)
    crowds = label(widen(specks, reach * 2 // 3))
    clusters = label(specks)
    _, firsts = np.unique(clusters[specks], return_index=True)
    counts = np.bincount(crowds[specks][firsts], minlength=crowds.max() + 1)
    # One cell is too small to show its colour through JPEG, but a crowd does, and dust is grey.
    near = widen(specks, 2)
    red, green, blue = (
        np.bincount(crowds[near], plane[near], len(counts)) for plane in look.density
    )
    most = np.maximum(red, green)
    least = np.minimum.reduce([red, green, blue])
    stained = (most > blue) & (least < 0.75 * most) | (least < 0.5 * most)  # or orange, not beige
    cells = specks & (stained & (counts >= MIN_SMEAR_CLUSTERS))[crowds]
    return closed(widen(cells, 2), reach) if cells.any() else cells


def _hidden(look: Appearance, tissue: Mask, ink: Mask, barred: Mask) -> Mask:
    """What is barred and may be tissue: it has tissue on both sides, or the tissue's grain."""
    usual = np.median(look.grain[tissue]) if tissue.any() else 0.01
    grainy = opened(look.grain > max(usual / 2, 3 * look.glass_grain), look.cells(130))
    return barred & closed(tissue, look.cells(500)) | ink & grainy
