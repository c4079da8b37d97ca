"""Deciding, once and for good, which patients are held out."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet
from sqlalchemy import exists, select, update

from pathal.database import Session
from pathal.projects.models import Project
from pathal.slides.models import Patient, Slide, SlideState, Split
from pathal.slides.service import mark
from pathal.studies.models import SealedScore
from pathal_worker.tasks.duplicates import mark_duplicates


@dataclass(frozen=True)
class Unit:
    """Patients who must stay together because they share an image. Usually there is one."""

    patient_ids: tuple[int, ...]
    site: str
    slides: int


def draw(units: Sequence[Unit], share: float, max_slides: int, rng: random.Random) -> list[Unit]:
    """At random within each site, so that each gives the same share of its patients."""
    total = sum(unit.slides for unit in units)
    if not total or len(units) < 2:
        return []
    wanted = min(round(min(share, max_slides / total) * len(units)), len(units) - 1)
    by_site = sorted(units, key=lambda unit: (unit.site, rng.random()))
    offset = rng.random()
    spaced = [by_site[int((index + offset) * len(units) / wanted)] for index in range(wanted)]
    rng.shuffle(spaced)
    drawn, room = [], max_slides
    for unit in spaced:
        if unit.slides <= room:
            drawn.append(unit)
            room -= unit.slides
    return drawn


def split_new_patients(session: Session, project: Project, seed: int) -> None:
    """Needs the project's lock, and holds it long only after an import."""
    slides = select(Slide).join(Patient).where(Slide.project == project)
    unsplit = Patient.split.is_(None) & (Slide.state == SlideState.READY)
    # An import looks for duplicates only when it ends, and stale slides mean that it has not.
    if session.scalar(select(exists(slides.where(unsplit | Slide.stale)))):
        mark_duplicates(session, project)
        _assign_sides(session, project, seed)
    _drop_held_out_copies(session, project)


def _assign_sides(session: Session, project: Project, seed: int) -> None:
    """To each patient who has a ready slide and no side yet."""
    slides = session.execute(
        select(Slide.id, Slide.patient_id, Slide.site, Slide.state, Slide.duplicate_of_id)
        .add_columns(Patient.split)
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
    usable = [slide for slide in slides if slide.state != SlideState.UNUSABLE]
    sizes = Counter(linked[slide.patient_id] for slide in usable)
    held = Counter(slide.split for slide in usable)

    units: dict[int, Unit] = {}
    for slide in usable:
        root = linked[slide.patient_id]
        if slide.state == SlideState.READY and slide.split is None and root not in units:
            units[root] = Unit(tuple(linked.subset(root)), slide.site or "", sizes[root])
    sides: dict[Unit, Split] = {}
    for unit in units.values():
        if inherited := [side for side in Split if side in map(side_of.get, unit.patient_ids)]:
            sides[unit] = inherited[0]

    options, rng = project.options, random.Random(f"split {seed}")
    sealed_share = 0 if session.get(SealedScore, project.id) else options.sealed_share
    # The second draw is from those that the first has left.
    shares = {Split.TEST: options.test_share, Split.SEALED: sealed_share / (1 - options.test_share)}
    for side, share in shares.items():
        free = [unit for unit in units.values() if unit not in sides]
        room = max(0, options.max_held_out_slides - held[side])
        sides |= dict.fromkeys(draw(free, share, room, rng), side)

    changes = [
        {"id": patient_id, "split": sides.get(unit, Split.TRAIN)}
        for unit in units.values()
        for patient_id in unit.patient_ids
        if side_of[patient_id] is None
    ]
    if changes:
        session.execute(update(Patient), changes)


def _drop_held_out_copies(session: Session, project: Project) -> None:
    """A later slide can repeat an image from another side, after both sides are fixed."""
    copies = select(Slide).where(Slide.project == project, Slide.duplicate_of_id.is_not(None))
    groups: dict[object, list[Slide]] = {}
    for copy in session.scalars(copies.execution_options(populate_existing=True)).all():
        original = session.get_one(Slide, copy.duplicate_of_id)
        groups.setdefault(original.id, [original]).append(copy)
    for group in groups.values():
        sides = [side for side in Split if any(slide.patient.split == side for slide in group)]
        for slide in group:
            if slide.state == SlideState.READY and slide.patient.split in sides[1:]:
                mark(slide, f"The same image is in the {sides[0]} set, so this one is not scored.")
