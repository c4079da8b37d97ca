"""Bags of real patches whose every patch has a known class. No source is on both sides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from benchmarks._bag_curves import Bagged
from pathal.core.labels import GRADE_GROUPS, parse_gleason
from pathal.core.patch_classes import classes_named, patch_classes
from pathal.sources.manifests.marks import read_marks
from pathal_worker.learning.state import Flags, Integers
from pathal_worker.simulation.cohort import LabelledCohort
from pathal_worker.synthetic.composites import GROUP_SHARES, PATTERNS, TUMOUR_SHARE, gleason_score

TRAINING_SLIDES = 400
TEST_SLIDES = 300
TILES = 1500
TEST_SOURCES = 0.3
PATCHES = 100
CORE_PATCHES = 36
FOCUS_PERCENT = (1, 15)
ASTRAY = 0.1
SOURCES_A_PATIENT = 3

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


def cores(library: Library, rng: np.random.Generator, *, by_patient: bool) -> Bagged:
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

    return _bags(library, slide, "isup", library.kind, rng, by_patient=by_patient)


def tiles(library: Library, rng: np.random.Generator) -> Bagged:
    """Bags of one."""
    is_test = library.test_side(rng)
    sides = [rng.permutation(np.flatnonzero(is_test == side))[:TILES] for side in (False, True)]
    drawn, labels = np.concatenate(sides), ",".join(map(str, np.unique(library.kind)))
    truth, background = library.kind[drawn], np.zeros_like(library.kind)
    bags, patient = list(drawn[:, None]), library.source[drawn]
    return Bagged(library.features, bags, labels, truth, len(sides[0]), patient, background, {})


def composites(cohort: LabelledCohort, marks: Path, fold: int) -> Bagged:
    """The slides of `pathal compose`. A patch's class is its commonest pattern, if it has any."""
    is_test = np.array([entry.fold == str(fold) for entry in cohort.entries])
    order = np.argsort(is_test, kind="stable").tolist()
    features = [cohort.store.read(cohort.slides[row].feature_key) for row in order]
    classes = []
    for row in order:
        boxes = np.array(cohort.slides[row].patches)[:, None]
        crops = np.zeros((len(boxes), len(PATTERNS)), int)
        for mark in read_marks(marks / f"{Path(cohort.entries[row].file).stem}.geojson"):
            offsets = shapely.get_coordinates(mark.geometry) - boxes[..., :2]
            is_inside = ((offsets >= 0) & (offsets < boxes[..., 2:])).all(axis=2)
            crops[:, classes_named(mark.name, cohort.scheme)[0]] = is_inside.sum(axis=1)
        classes.append(crops.argmax(axis=1))
    ends = np.cumsum([len(own) for own in features])
    return Bagged(
        np.concatenate(features),
        np.split(np.arange(ends[-1]), ends[:-1]),
        "isup",
        cohort.truth[order],
        int((~is_test).sum()),
        cohort.patient[order],
        np.concatenate(classes),
        {order.index(row): score for row, score in cohort.gleason.items()},
    )


def clicks(cohort: Bagged, rng: np.random.Generator) -> dict[int, Flags]:
    """One on each class that a training slide has. Some go astray, onto any of its patches."""
    marks: dict[int, Flags] = {}
    for row, drawn in enumerate(cohort.drawn[: cohort.training]):
        own = cohort.patch_class[drawn]
        for found in np.setdiff1d(own, [0]):
            places = np.arange(len(own)) if rng.random() < ASTRAY else np.flatnonzero(own == found)
            blank = np.zeros((len(own), len(patch_classes(cohort.scheme))), bool)
            marks.setdefault(row, blank)[rng.choice(places), found] = True
    return marks


def _bags(
    library: Library,
    slide: Slide,
    labels: str,
    patch_class: Integers,
    rng: np.random.Generator,
    *,
    by_patient: bool = False,
) -> Bagged:
    """Each bag draws on all of its side's sources or, `by_patient`, on a few that are its own."""
    is_test = library.test_side(rng)

    def drawing(own: Flags) -> Draw:
        return lambda kind, count: rng.choice(np.flatnonzero(own & (library.kind == kind)), count)

    pools: list[Draw] = []
    owners: list[int] = []
    for side, count in ((~is_test, TRAINING_SLIDES), (is_test, TEST_SLIDES)):
        sources = np.unique(library.source[side])
        groups = np.array_split(sources, len(sources) // SOURCES_A_PATIENT if by_patient else 1)
        owners += (len(pools) + np.arange(count) % len(groups)).tolist()
        pools += [drawing(np.isin(library.source, group)) for group in groups]
    sides = [pools[owner] for owner in owners]
    parts, names = zip(*map(slide, sides), strict=True)
    drawn = [rng.permutation(np.concatenate(own)) for own in parts]
    truth = [parse_gleason(name).index if labels == "isup" else "ab".index(name) for name in names]
    gleason = {row: name for row, name in enumerate(names) if "+" in name}
    patient = np.array(owners) if by_patient else np.arange(len(drawn))
    return Bagged(
        library.features,
        drawn,
        labels,
        np.array(truth),
        TRAINING_SLIDES,
        patient,
        patch_class,
        gleason,
    )
