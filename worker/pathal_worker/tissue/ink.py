"""Finding pen ink: a smooth layer of colour that the slide's own stains do not explain.

Each likely pen colour gets a filter that is blind to the stains, and whatever stands out in one is
judged. A mark that is ink beyond doubt then shows the pen's true colour, by which the rest of its
strokes are found on less evidence.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from pathal_worker.tissue.appearance import Appearance
from pathal_worker.tissue.clues import WEIGHTS, Assessment, Region, is_among, judge
from pathal_worker.tissue.edges import is_edge
from pathal_worker.tissue.masks import (
    Field,
    Mask,
    closed,
    label,
    narrow,
    opened,
    pieces_over,
    pieces_touching,
    smooth,
    widen,
)
from pathal_worker.tissue.stains import Stains, own_stains

# As densities: black, blue, green, red, violet, yellow and pink. Other colours show in these.
_LIKELY_PENS = np.array(
    [(1, 1, 1), (1, 0.5, 0.1), (1, 0.3, 0.5), (0, 1, 0.9), (0.6, 1, 0.2), (0, 0.3, 1), (0, 1, 0.3)]
)
_LEVELS = (0.15, 0.3, 0.55, 1.0, 1.7)
MIN_MARK_MM2 = 0.09
# Log odds that a mark needs on its own, and in the colour of a pen that was found.
SURE = 1.5
PLAUSIBLE = -1.5
# Marks that lie apart, have one colour and are each more likely ink than not, to show a pen.
MIN_REPEATS = 3
MAX_PENS = 12
OVERLAP_UM = 650
MIN_OVERLAP_DENSITY = 0.16
_MARGIN_CELLS = 5
_BLUR_CELLS = 3


def find_marks(look: Appearance, lines: Mask) -> tuple[Mask, Mask]:
    """Pen ink, and edges: the thin `lines`, and the broad bands that are found on the way."""
    search = _Search(look, lines)
    search.take_marks()
    search.follow_pens()
    search.fit_outlines()
    # A cell more, for the pale rim that a stroke has.
    ink = widen(closed(search.ink, 3), 1)
    return ink, (lines | widen(search.bands, 1)) & ~ink


class _Search:
    def __init__(self, look: Appearance, lines: Mask) -> None:
        self.ink, self.bands = np.zeros_like(lines), np.zeros_like(lines)
        self._look, self._lines, self._stains = look, lines, own_stains(look)
        self._pens: list[Field] = []

    def take_marks(self) -> None:
        """Best first, since a region may be a stroke run together with the tissue beside it."""
        assessments = filter(None, map(self._judge, suspects(self._look, self._stains)))
        ranked = sorted(assessments, key=_precedence, reverse=True)
        likely = [each for each in ranked if each.log_odds > 0]
        for assessment in ranked:
            region = assessment.region
            if assessment.log_odds < PLAUSIBLE:
                break
            if 0 < assessment.log_odds <= SURE and self._is_repeated(assessment.dye, likely):
                self._learn(assessment.dye)
            if (self._taken(region) & region.cells).any():
                self._take_rest(region)
            else:
                self._take(assessment)

    def follow_pens(self) -> None:
        for pen in self._pens[:MAX_PENS]:
            self._take_rest(Region(np.s_[0:, 0:], self._amount(pen)[1] > _least(pen)))

    def fit_outlines(self) -> None:
        """Take in the strokes' pale rims and crossings, and give back what only the blur took."""
        if not (pens := self._pens[:MAX_PENS]):
            return
        grown, touched = self.ink.copy(), np.zeros_like(self.ink)
        near = widen(self.ink, self._look.cells(OVERLAP_UM))
        clean = ~near & (self._look.blurred[1] > self._stains.strength / 4)
        likest = np.full(self.ink.shape, -1, dtype=np.int8)
        likest[near] = self._stains.likest(pens, self._look.blurred[:, near])
        for number, pen in enumerate(pens):
            own, amount = self._amount(pen)
            touched |= own > _least(pen) / 2
            in_tissue = float(np.quantile(amount[clean], 0.9)) if clean.any() else 0.0
            enough = max(MIN_OVERLAP_DENSITY, 1.3 * in_tissue)
            full = opened(amount > enough, 1)
            # What goes on far from the strokes is a stain of like colour, as DAB is to a red pen.
            beyond = pieces_touching(opened(full, 3) & ~near, full & ~widen(self.ink, _BLUR_CELLS))
            full &= near & ~beyond
            # Only from the pen's own strokes: what is red beside a black one is eosin or blood.
            strokes = opened((likest == number) & self.ink, 1)
            # And from strong scraps beside any stroke, which were too small to be judged.
            strong = (amount > 2 * enough) & (likest == number) & ~self.ink
            strong &= ~pieces_over(self._look.area_cells(MIN_MARK_MM2), strong)
            strokes |= pieces_touching(widen(self.ink, _BLUR_CELLS), strong)
            strokes |= pieces_touching(widen(strokes, _BLUR_CELLS), full)
            grown |= strokes | (amount > _least(pen)) & widen(strokes, _BLUR_CELLS)
        self.ink = grown & (touched | narrow(grown, _BLUR_CELLS))

    def _is_repeated(self, dye: Field, marks: list[Assessment]) -> bool:
        alike = np.zeros_like(self.ink)
        for mark in marks:
            if is_among(mark.dye, [dye]) and not is_edge(mark, self._lines):
                alike[mark.region.box] |= mark.region.cells
        return bool(label(alike).max() >= MIN_REPEATS)

    def _learn(self, dye: Field) -> None:
        if not is_among(dye, self._pens):
            self._pens.append(dye)

    def _amount(self, pen: Field) -> tuple[Field, Field]:
        """Of its colour in each cell, as it is and blurred."""
        own = np.tensordot(self._stains.filter_for(pen), self._look.density, 1)
        return own, smooth(smooth(own, 3), 3)

    def _judge(self, region: Region) -> Assessment | None:
        return judge(self._look, self._stains, region, self.ink, self._pens)

    def _taken(self, region: Region) -> Mask:
        return self.ink[region.box] | self.bands[region.box]

    def _take_rest(self, region: Region) -> None:
        rest = region.cells & ~widen(self._taken(region), 2)
        pieces = _regions(self._look, Region(region.box, rest))
        for assessment in filter(None, map(self._judge, pieces)):
            self._take(assessment)

    def _take(self, assessment: Assessment) -> None:
        box, cells = assessment.region.box, assessment.region.cells
        known = is_among(assessment.dye, self._pens)
        if not known and is_edge(assessment, self._lines):
            self.bands[box] |= cells & (assessment.log_odds > 0)
        elif assessment.log_odds > (PLAUSIBLE if known else SURE):
            self.ink[box] |= cells
            self._learn(assessment.dye)


def suspects(look: Appearance, stains: Stains) -> Iterator[Region]:
    """What stands out in any likely pen's colour, at any of several strengths."""
    blurred = look.blurred
    # A filter can respond to a pale cell with far more than all the colour that it has.
    ceiling = np.linalg.norm(blurred, axis=0) / 0.7
    darkness = np.full(3, 3**-0.5, dtype=np.float32)  # for a pen in the stains' own colour
    seen = set()
    for weights in (*map(stains.filter_for, _LIKELY_PENS), darkness):
        amount = np.minimum(np.tensordot(weights, blurred, 1), ceiling)
        for level in _LEVELS:
            for region in _regions(look, Region(np.s_[0:, 0:], amount > level)):
                ends = (end // 3 for side in region.box for end in (side.start, side.stop))
                likeness = *ends, round(8 * np.log(region.cells.sum()))
                if likeness not in seen:
                    seen.add(likeness)
                    yield region


def _precedence(mark: Assessment) -> float:
    """Among sure marks, a ring earns none: a core that lies across an open stroke closes one."""
    return max(mark.log_odds - WEIGHTS.ring * mark.clues.ring, min(mark.log_odds, SURE))


def _regions(look: Appearance, whole: Region) -> Iterator[Region]:
    """Its pieces that are as wide and as large as a pen's mark."""
    least = look.area_cells(MIN_MARK_MM2)
    if (wide := opened(whole.cells, 2)).sum() < least:
        return
    pieces = label(wide)
    areas = np.bincount(pieces[wide])
    top, left = (side.start for side in whole.box)
    for number, tight in enumerate(ndimage.find_objects(pieces), start=1):
        if areas[number] >= least:
            first_row, first_column = (max(0, side.start - _MARGIN_CELLS) for side in tight)
            last_row, last_column = (side.stop + _MARGIN_CELLS for side in tight)
            cells = pieces[first_row:last_row, first_column:last_column] == number
            row, column = top + first_row, left + first_column
            box = np.s_[row : row + len(cells), column : column + cells.shape[1]]
            yield Region(box, cells)


def _least(pen: Field) -> float:
    """The amount of it that counts as being there."""
    return float(np.clip(0.4 * np.linalg.norm(pen), 0.1, 0.3))
