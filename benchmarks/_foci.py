"""Bags of real patches whose every patch has a known class. No source is on both sides."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks._bag_curves import Bagged
from pathal.core.labels import GRADE_GROUPS, parse_gleason
from pathal_worker.learning.state import Integers
from pathal_worker.synthetic.composites import GROUP_SHARES, PATTERNS, TUMOUR_SHARE, gleason_score

TRAINING_SLIDES = 400
TEST_SLIDES = 300
TILES = 1500
TEST_SOURCES = 0.3
PATCHES = 100
CORE_PATCHES = 36
FOCUS_PERCENT = (1, 15)
ASTRAY = 0.1

# From a slide's side, as a way to draw that many patches of a class: its patches and its label.
Draw = Callable[[int, int], Integers]
Slide = Callable[[Draw], tuple[list[Integers], str]]


@dataclass(frozen=True)
class Library:
    features: np.ndarray  # [patches, width]
    kind: Integers
    source: Integers  # The patient or image that must stay on one side.

    def test_side(self, rng: np.random.Generator) -> np.ndarray:
        sources = rng.permutation(np.unique(self.source))
        return np.isin(self.source, sources[: round(TEST_SOURCES * len(sources))])


def foci(library: Library, tumour: int, rng: np.random.Generator) -> Bagged:
    """Half of the bags have a focus. Each has its own mix of the other kinds of tissue."""
    others = np.setdiff1d(library.kind, [tumour])

    def slide(draw: Draw) -> tuple[list[Integers], str]:
        focus = int(rng.integers(2) * rng.integers(*FOCUS_PERCENT, endpoint=True) * PATCHES // 100)
        counts = rng.multinomial(PATCHES - focus, rng.dirichlet(np.ones(len(others))))
        return [draw(tumour, focus), *map(draw, others, counts)], "b" if focus else "a"

    # The names do not say which class is negative. Its patch classes are the background, a and b.
    return _bags(library, slide, "a,b", np.where(library.kind == tumour, 2, 0), rng)


def shares(library: Library, rng: np.random.Generator) -> Bagged:
    """A label that no patch decides: which half of the kinds of tissue fills more of the bag."""
    kinds = np.unique(library.kind)

    def slide(draw: Draw) -> tuple[list[Integers], str]:
        counts = rng.multinomial(CORE_PATCHES, rng.dirichlet(np.full(len(kinds), 2)))
        return [*map(draw, kinds, counts)], "ab"[int(counts[::2].sum() > CORE_PATCHES / 2)]

    return _bags(library, slide, "a,b", np.zeros_like(library.kind), rng)


def cores(library: Library, rng: np.random.Generator) -> Bagged:
    """ISUP bags, graded and mixed as `pathal compose` does. A kind is a place in PATTERNS."""

    def slide(draw: Draw) -> tuple[list[Integers], str]:
        counts = dict.fromkeys(PATTERNS, 0)
        if group := rng.choice(len(GROUP_SHARES), p=GROUP_SHARES):
            score = rng.choice([score for score, own in GRADE_GROUPS.items() if own == group])
            tumour = round(CORE_PATCHES * np.exp(rng.uniform(*np.log(TUMOUR_SHARE))))
            second = max(1, round(tumour * rng.uniform(0.1, 0.45)))
            counts[int(score[0])] += tumour - second
            counts[int(score[2])] += second
        counts[0] = CORE_PATCHES - sum(counts.values())
        return [draw(*each) for each in enumerate(counts.values())], gleason_score(counts)

    return _bags(library, slide, "isup", library.kind, rng)


def tiles(library: Library, rng: np.random.Generator) -> Bagged:
    """Bags of one."""
    is_test = library.test_side(rng)
    sides = [rng.permutation(np.flatnonzero(is_test == side))[:TILES] for side in (False, True)]
    drawn, labels = np.concatenate(sides), ",".join(map(str, np.unique(library.kind)))
    blank = np.zeros((len(drawn), 1), int)
    return Bagged(
        library.features,
        drawn[:, None],
        labels,
        library.kind[drawn],
        len(sides[0]),
        blank,
        blank,
        {},
    )


def _bags(
    library: Library, slide: Slide, labels: str, patch_class: Integers, rng: np.random.Generator
) -> Bagged:
    is_test = library.test_side(rng)

    def drawing(side: bool) -> Draw:
        own = is_test == side
        return lambda kind, count: rng.choice(np.flatnonzero(own & (library.kind == kind)), count)

    sides = [drawing(False)] * TRAINING_SLIDES + [drawing(True)] * TEST_SLIDES
    parts, names = zip(*map(slide, sides), strict=True)
    drawn = np.stack([rng.permutation(np.concatenate(own)) for own in parts])
    truth = [parse_gleason(name).index if labels == "isup" else "ab".index(name) for name in names]
    gleason = {row: name for row, name in enumerate(names) if "+" in name}
    classes = patch_class[drawn]
    clicks = np.zeros_like(classes)
    for own, clicked in zip(classes, clicks, strict=True):
        for found in np.setdiff1d(own, [0]):
            places = np.arange(len(own)) if rng.random() < ASTRAY else np.flatnonzero(own == found)
            clicked[rng.choice(places)] = found
    return Bagged(
        library.features, drawn, labels, np.array(truth), TRAINING_SLIDES, classes, clicks, gleason
    )
