"""Deciding, once and for good, which patients are held out."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sqlalchemy import Row, exists, select, update

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.identity import digest_of
from pathal.study.cohort.duplicates import mark_duplicates
from pathal.study.cohort.state import mark
from pathal.study.models.samples import SealedScore
from pathal.study.models.slides import FormerSide, Patient, Slide, SlideState, Split


@dataclass(frozen=True)
class Unit:
    """Patients who must stay together because they share an image. Usually there is one."""

    patient_ids: tuple[int, ...]
    site: str
    slides: int


@dataclass(frozen=True)
class Earlier:
    """The patients who were given a side before, and how many of them are on this one."""

    patients: int = 0
    held_out: int = 0
    has_training: bool = False
    # By site: how many more of them would be on this side, if each site had given its share.
    owed: Mapping[str, float] = field(default_factory=dict)


def draw(
    units: Sequence[Unit], share: float, max_slides: int, earlier: Earlier, rng: random.Random
) -> list[Unit]:
    """At random within each site, so that each gives the same share of its patients.

    `max_slides` is the room that is left. An empty set takes one patient even if there is none.
    """
    total = sum(unit.slides for unit in units)
    spare = len(units) - (not earlier.has_training)
    if not (total and share and spare):
        return []
    # Rounded towards the whole cohort's share, or small imports would never give anybody.
    exact = min(share, max_slides / total) * len(units)
    due = max(1, round(share * (earlier.patients + len(units)))) - earlier.held_out
    wanted = min(max(math.floor(exact), min(due, math.ceil(exact))), spare)
    by_site = sorted(units, key=lambda unit: (unit.site, rng.random()))
    # A cohort can come a few patients at a time, so each draw makes up for the luck of the last.
    new = Counter(unit.site for unit in units)
    chances = [share + earlier.owed.get(unit.site, 0) / new[unit.site] for unit in by_site]
    spaced = [by_site[index] for index in _evenly_spaced(chances, wanted, rng)]
    rng.shuffle(spaced)
    drawn, room = [], max_slides
    for unit in spaced:
        if unit.slides <= room:
            drawn.append(unit)
            room -= unit.slides
    if drawn or earlier.held_out:
        return drawn
    return [min(by_site, key=lambda unit: (max(unit.slides, max_slides), rng.random()))]


def _evenly_spaced(chances: Sequence[float], count: int, rng: random.Random) -> list[int]:
    """Systematic sampling in proportion to the chances, with none taken twice."""
    weights, is_certain = np.maximum(chances, 1e-9), np.zeros(len(chances), dtype=bool)
    while (left := count - is_certain.sum()) and weights.max() * left >= weights.sum():
        is_certain[weights.argmax()], weights[weights.argmax()] = True, 0
    places = (np.arange(left) + rng.random()) / max(left, 1) * weights.sum()
    spaced = np.searchsorted(weights.cumsum(), places, side="right")
    return [*np.flatnonzero(is_certain).tolist(), *spaced.tolist()]


def split_new_patients(session: Session, project: Project, seed: int) -> None:
    """Needs the cohort's lock, and holds it long only after an import."""
    slides = select(Slide).join(Patient).where(Slide.project == project)
    unsplit = Patient.split.is_(None) & (Slide.state == SlideState.READY)
    # An import looks for duplicates only when it ends, and stale slides mean that it has not.
    if session.scalar(select(exists(slides.where(unsplit | Slide.stale)))):
        mark_duplicates(session, project)
        _assign_sides(session, project, seed)
    set_later_copies_aside(session, project)


def _assign_sides(session: Session, project: Project, seed: int) -> None:
    """To each patient who has a ready slide and no side yet."""
    slides = session.execute(
        select(Slide.id, Slide.patient_id, Slide.site, Slide.state, Slide.duplicate_of_id)
        .add_columns(Slide.former_split, Slide.content_hash, Patient.split, Patient.identifier)
        .join(Patient)
        .where(Slide.project == project)
        .order_by(Slide.file)
    ).all()
    patient_of = {slide.id: slide.patient_id for slide in slides}
    linked = DisjointSet(patient_of.values())
    for slide in slides:
        if slide.duplicate_of_id:
            linked.merge(slide.patient_id, patient_of[slide.duplicate_of_id])
    side_of = {slide.patient_id: slide.split for slide in slides}
    usable = [slide for slide in slides if slide.state in (SlideState.PENDING, SlideState.READY)]
    sizes = Counter(linked[slide.patient_id] for slide in usable)
    held = Counter(slide.split for slide in usable)

    units: dict[int, Unit] = {}
    for slide in usable:
        root = linked[slide.patient_id]
        if slide.state == SlideState.READY and slide.split is None and root not in units:
            units[root] = Unit(tuple(linked.subset(root)), slide.site or "", sizes[root])
    bound = _sides_had(session, project, slides)
    sides: dict[Unit, Split] = {}
    for unit in units.values():
        had = {side for patient_id in unit.patient_ids for side in bound[patient_id]}
        if had:
            sides[unit] = next(side for side in Split if side in had)

    options, rng = project.options, random.Random(f"split {seed}")
    sealed_share = 0 if session.get(SealedScore, project.id) else options.sealed_share
    # The second draw is from those that the first has left.
    shares = {Split.TEST: options.test_share, Split.SEALED: sealed_share / (1 - options.test_share)}
    patients = Counter(side for side in {s.patient_id: s.split for s in usable}.values() if side)
    patients.update(sides.values())
    for side, share in shares.items():
        free = [unit for unit in units.values() if unit not in sides]
        room = max(0, options.max_held_out_slides - held[side])
        others = patients[Split.TEST] if side == Split.SEALED else 0
        has_training, owed = patients[Split.TRAIN] > 0, _owed(usable, side, share)
        earlier = Earlier(patients.total() - others, patients[side], has_training, owed)
        sides |= dict.fromkeys(draw(free, share, room, earlier, rng), side)

    changes = [
        {"id": patient_id, "split": sides.get(unit, Split.TRAIN)}
        for unit in units.values()
        for patient_id in unit.patient_ids
        if side_of[patient_id] is None
    ]
    if changes:
        session.execute(update(Patient), changes)


def _owed(slides: Sequence[Row[*tuple[Any, ...]]], side: Split, share: float) -> dict[str, float]:
    owed = defaultdict[str, float](float)
    for slide in {slide.patient_id: slide for slide in slides if slide.split}.values():
        if side == Split.TEST or slide.split != Split.TEST:
            owed[slide.site or ""] += share - (slide.split == side)
    return owed


def _sides_had(
    session: Session, project: Project, slides: Sequence[Row[*tuple[Any, ...]]]
) -> dict[int, set[Split]]:
    """For each patient: their own, and those of their slides before a correction or a removal."""
    stored = select(FormerSide.digest, FormerSide.split).filter_by(project_id=project.id)
    former = {row.digest: row.split for row in session.execute(stored)}
    sides: dict[int, set[Split]] = defaultdict(set)
    for slide in slides:
        signs = filter(None, (slide.identifier, slide.content_hash)) if former else ()
        had = (slide.former_split, *(former.get(digest_of(sign)) for sign in signs))
        sides[slide.patient_id].update([slide.split] if slide.split else filter(None, had))
    return sides


def set_later_copies_aside(session: Session, project: Project) -> None:
    """A later slide can repeat an image from another side, after both sides are fixed."""
    copies = select(Slide).where(Slide.project == project, Slide.duplicate_of_id.is_not(None))
    groups: dict[object, list[Slide]] = {}
    for copy in session.scalars(copies.execution_options(populate_existing=True)).all():
        original = session.get_one(Slide, copy.duplicate_of_id)
        groups.setdefault(original.id, [original]).append(copy)
    for group in groups.values():
        sided = [
            (each, side) for each in group if (side := each.former_split or each.patient.split)
        ]
        if not sided:
            continue
        _, first = min(sided, key=lambda pair: pair[0].created_at)
        for slide, side in sided:
            if slide.state == SlideState.READY and side != first:
                mark(slide, f"The same image is in the {first} set, so this one is left out.")
