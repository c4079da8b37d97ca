"""A project's slides and patients in memory, so that an import can be worked out before it is
written, and be written in a few statements: on SQLite every project's readers wait meanwhile.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import insert, select, update

from pathal.core.questions import FIRST_KEY
from pathal.platform.columns import Base, now
from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.cohort.cases import is_routine, take_up_roles
from pathal.study.cohort.state import look_again, mark
from pathal.study.imports.registered import (
    KeptColumns,
    RegisteredPatient,
    RegisteredSlide,
    load_patients,
    load_slides,
    stored_value,
)
from pathal.study.imports.schemas import Change, Fact
from pathal.study.labelling import current_label
from pathal.study.labelling.recording import Form, answer_rows
from pathal.study.models.labelling import GivenAnswer, Outcome, Purpose, Reading
from pathal.study.models.slides import Case, Patient, Slide, SlideState, Split
from pathal.study.questions.asked import questions_of
from pathal.study.removal import drop_unused_cases_and_patients

YES_OR_NO = {True: "yes", False: "no", None: None}
_ROLES = {True: "companion", False: "graded"}


class Register:
    """To `write`, it must have been made under the cohort's lock."""

    def __init__(self, session: Session, project: Project) -> None:
        self._session, self._project = session, project
        self.added: dict[UUID, RegisteredSlide] = {}
        self.changes: list[Change] = []
        self.touched: set[RegisteredSlide] = set()  # Of the slides that the project had.
        patients = load_patients(session, project)
        self._stored_splits = {patient: patient.split for patient in patients.values()}
        self._patients = {p.identifier.casefold(): p for p in patients.values() if p.identifier}
        # A reading that supersedes another must carry its answers to retired questions too.
        self._form = Form(questions_of(project, with_retired=True))
        self.meanings = {m.question.key: m for m in [self._form.first, *self._form.further]}
        self.slides = load_slides(session, project, self._form, patients)
        self.kept = KeptColumns(session, project)
        self._stored = {slide.id: slide.row() for slide in self.slides.values()}
        self._names = {slide.file for slide in self.slides.values()}

    def add(self, path: str, file: str, patient: str | None) -> RegisteredSlide:
        slide = RegisteredSlide(uuid4(), self._patient(patient), path, self.free_name(file, path))
        self.added[slide.id] = slide
        return slide

    def free_name(self, file: str, otherwise: str) -> str:
        """Two folders may each hold a slide-1.svs, and exports must tell them apart."""
        name = otherwise if file in self._names else file
        self._names.add(name)
        return name

    def change(
        self, slide: RegisteredSlide, field: Fact, value: str | None, name: str | None = None
    ) -> None:
        """`name` is a further question's key, or a kept column's heading."""
        match field:
            case "patient":
                before = self._give_to(slide, value)
            case "split":
                before, slide.patient.split = slide.patient.split, Split(value) if value else None
            case "mpp":
                before = None if slide.stated_mpp is None else str(slide.stated_mpp)
                slide.stated_mpp = None if value is None else float(value)
                slide.stale |= before != value
            case "companion":
                before = YES_OR_NO[slide.stated_companion]
                slide.stated_companion = None if value is None else value == YES_OR_NO[True]
            case "role":
                before, slide.companion = _ROLES[slide.companion], value == _ROLES[True]
            case "label" | "answer":
                before = slide.answers.pop(name or FIRST_KEY, None)
                slide.answers |= {} if value is None else {name or FIRST_KEY: value}
            case "column":
                before = self.kept.put(slide.id, name or "", value)
            case _:
                before = getattr(slide, field)
                setattr(slide, field, value)
        self.note(slide, field, before, value, name)

    def note(
        self,
        slide: RegisteredSlide,
        field: Fact,
        before: str | None,
        after: str | None,
        name: str | None = None,
    ) -> None:
        if before != after and slide.id not in self.added:
            self.touched.add(slide)
            about = {"slide_id": slide.id, "file": slide.file, "field": field, "name": name}
            self.changes.append(Change(**about, before=before, after=after))

    def settle_sides(self) -> None:
        """A patient who has no side takes that of their slides, training first: it is spent."""
        moved = [each for each in self.touched if each.former_split and not each.patient.split]
        for side in Split:
            for slide in moved:
                if slide.former_split == side:
                    slide.patient.split = slide.patient.split or side

    def settle_roles(self) -> None:
        """Unless it is stated, a slide of another stain is a companion of its case's H&E.

        It stays one if that H&E goes: it is no fitter to be graded than it was.
        """
        slides = [*sorted(self.slides.values(), key=lambda s: s.file), *self.added.values()]
        with_routine = {slide.case_key for slide in slides if is_routine(slide.stain)}
        restated = {each.slide_id for each in self.changes if each.field in ("stain", "case")}
        for slide in slides:
            companion = slide.stated_companion
            if companion is None:
                stays = slide.companion and slide.id not in restated
                beside = slide.case_key in with_routine
                companion = not is_routine(slide.stain) and (beside or stays)
            self.change(slide, "role", _ROLES[companion])

    def write(self) -> None:
        """First what readers cannot see or wait for. Most imports have nothing else."""
        session, own = self._session, {"project_id": self._project.id, "created_at": now()}
        known_cases = {slide.case_id for slide in self.slides.values()}
        self._write_patients()
        regrouped = self._write_cases()
        self._insert(
            Slide, [_new_row(each, own, at) for at, each in enumerate(self.added.values())]
        )
        answered = [each for each in self.added.values() if each.answers]
        answered += [self.slides[slide_id] for slide_id in self._changed_in("label", "answer")]
        self._write_readings(answered, own)
        self.kept.write()
        known_cases = {*known_cases, *(each.case_id for each in self.touched)} - {None}
        apart = {s.id for s in answered if s.id in self.added and s.case_id not in known_cases}
        current_label.refresh(session, self._project, apart)
        if self.touched or regrouped:
            self._write_changes([each.id for each in answered if each.id not in apart] + regrouped)

    def _write_changes(self, to_derive: list[UUID]) -> None:
        session = self._session
        lock(session, self._project)
        changed = [self._difference(each) for each in self.touched]
        # Rows that set the same columns share a statement only where they follow each other.
        session.execute(update(Slide), sorted((row for row in changed if len(row) > 1), key=list))
        linked = (s for s in self.touched if s.has_image and not self._stored[s.id]["has_image"])
        look_again(session, [slide.id for slide in linked])
        take_up_roles(session, self._changed_in("role"))
        drop_unused_cases_and_patients(session, self._project)
        session.expire_all()
        current_label.refresh(session, self._project, to_derive)
        for slide in self._load([each.id for each in self.touched if each.conflict]):
            mark(slide, None)

    def _changed_in(self, *fields: Fact) -> list[UUID]:
        return list({change.slide_id: None for change in self.changes if change.field in fields})

    def _give_to(self, slide: RegisteredSlide, identifier: str | None) -> str | None:
        earlier, patient = slide.patient, self._patient(identifier)
        if patient is earlier:
            return identifier
        slide.former_split = slide.former_split or earlier.split
        slide.stale |= slide.state == SlideState.UNUSABLE
        slide.patient = patient
        return earlier.identifier

    def _patient(self, identifier: str | None) -> RegisteredPatient:
        if identifier is None:
            return RegisteredPatient(None)
        return self._patients.setdefault(identifier.casefold(), RegisteredPatient(identifier))

    def _write_patients(self) -> None:
        slides = [*self.added.values(), *self.touched]
        new = dict.fromkeys(slide.patient for slide in slides if slide.patient.id is None)
        if new:
            own = {"project_id": self._project.id}
            rows = [own | {"identifier": each.identifier, "split": each.split} for each in new]
            # Asked for in any order, since SQLite would otherwise take them one by one.
            made = insert(Patient).returning(Patient.id, Patient.identifier, Patient.split)
            ids = defaultdict(list)
            for patient_id, *facts in self._session.connection().execute(made, rows):
                ids[tuple(facts)].append(patient_id)
            for patient in new:
                patient.id = ids[patient.identifier, patient.split].pop()
        resplit = [each for each, split in self._stored_splits.items() if each.split != split]
        self._session.execute(update(Patient), [{"id": p.id, "split": p.split} for p in resplit])

    def _write_cases(self) -> list[UUID]:
        """Returns the slides that have left a case, and those of a case that has changed."""

        def stored() -> dict[tuple[int | None, str], int]:
            found = select(Case.patient_id, Case.identifier, Case.id)
            rows = self._session.execute(found.filter_by(project_id=self._project.id))
            return {(patient_id, name.casefold()): key for patient_id, name, key in rows}

        slides, known = [*self.added.values(), *self.touched], stored()
        wanted = {(s.patient.id, s.case.casefold()): s.case for s in reversed(slides) if s.case}
        own = {"project_id": self._project.id}
        new = [key for key in reversed(wanted) if key not in known]
        self._insert(Case, [own | {"patient_id": key[0], "identifier": wanted[key]} for key in new])
        ids, moved, changed = stored() if new else known, [], set[int | None]()
        for slide in slides:
            case_id = ids[slide.patient.id, slide.case.casefold()] if slide.case else None
            if case_id != slide.case_id:
                changed |= {slide.case_id, case_id}
                moved += [slide.id] if slide.case_id else []
                slide.case_id = case_id
        changed.discard(None)
        return moved + [slide.id for slide in self.slides.values() if slide.case_id in changed]

    def _difference(self, slide: RegisteredSlide) -> dict[str, Any]:
        """Its id, and the columns that have changed: each one written costs its indexes."""
        stored = self._stored[slide.id]
        return {
            name: new for name, new in slide.row().items() if name == "id" or new != stored[name]
        }

    def _write_readings(self, slides: Sequence[RegisteredSlide], own: dict[str, Any]) -> None:
        if not slides:
            return
        reading_of = cache(self._reading)
        rows = {each: reading_of(tuple(each.answers.items())) for each in slides}
        readings = [
            reading | own | {"slide_id": each.id, "supersedes_id": each.reading_id}
            for each, (reading, _) in rows.items()
        ]
        made = insert(Reading).returning(Reading.slide_id, Reading.id)
        ids = {row.slide_id: row.id for row in self._session.connection().execute(made, readings)}
        answers = [row | {"reading_id": ids[each.id]} for each in slides for row in rows[each][1]]
        self._insert(GivenAnswer, answers)

    def _reading(
        self, answers: tuple[tuple[str, str], ...]
    ) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """Its row, and its answers'."""
        said = ((self.meanings[key], text) for key, text in answers)
        values = {meanings.question_id: stored_value(meanings, text) for meanings, text in said}
        outcome = Outcome.GRADED if values else Outcome.WITHDRAWN
        row = {"purpose": Purpose.GRADING, "outcome": outcome, "blind": False}
        return row | self._form.words(values), answer_rows(values)

    def _insert(self, table: type[Base], rows: list[dict[str, Any]]) -> None:
        if rows:
            self._session.connection().execute(insert(table), rows)

    def _load(self, ids: Sequence[UUID]) -> list[Slide]:
        parts = (select(Slide).where(Slide.id.in_(part)) for part in in_parts(ids))
        return [slide for query in parts for slide in self._session.scalars(query)]


def _new_row(slide: RegisteredSlide, own: dict[str, Any], place: int) -> dict[str, Any]:
    key = slide.features and slide.features.feature_key
    return slide.row() | {
        "project_id": own["project_id"],
        # Of two copies, the first listed is the original.
        "created_at": own["created_at"] + timedelta(microseconds=place),
        "state": SlideState.COMPANION if slide.companion else SlideState.PENDING,
        "feature_key": key,
        "stored_keys": {key} if key else set(),
        "patches": list(slide.features.patches) if slide.features else [],
    }
