"""A project's slides and patients in memory, so that an import can be worked out before it is
written, and be written in a few statements: on SQLite every project's readers wait meanwhile.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import insert, select, update

from pathal.platform.columns import now
from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.study.cohort.state import mark, side_conflict
from pathal.study.imports.schemas import Change, Fact
from pathal.study.labelling import current_label
from pathal.study.labelling.recording import Form, answer_rows
from pathal.study.models.labelling import GivenAnswer, Outcome, Purpose, Reading
from pathal.study.models.labels import (
    LabelSource,
    SlideLabel,
)
from pathal.study.models.slides import Patient, Slide, SlideState, Split
from pathal.study.questions.asked import (
    questions_of,
)
from pathal.study.removal import drop_patients_without_slides


@dataclass(slots=True, eq=False)
class RegisteredPatient:
    identifier: str | None
    split: Split | None = None
    id: int | None = None


@dataclass(slots=True, eq=False)
class RegisteredSlide:
    """`label` is the imported one, as its Gleason score where it has one."""

    id: UUID
    patient: RegisteredPatient
    path: str
    file: str
    site: str | None = None
    scanner: str | None = None
    stated_mpp: float | None = None
    former_split: Split | None = None
    size_bytes: int | None = None
    signature: str | None = None
    stale: bool = True
    state: SlideState = SlideState.PENDING
    label_source: LabelSource | None = None
    peoples_label: str | None = None
    label: str | None = None
    reading_id: int | None = None

    @property
    def conflict(self) -> str | None:
        return side_conflict(self.former_split, self.patient.split)


_WRITTEN = (
    "id", "path", "file", "site", "scanner", "stated_mpp", "former_split", "size_bytes",
    "signature", "stale",
)  # fmt: skip
_READ = (*_WRITTEN[1:], "state")


class Register:
    """To `write`, it must have been made under the project's lock."""

    def __init__(self, session: Session, project: Project) -> None:
        self._session, self._project = session, project
        self.added: dict[UUID, RegisteredSlide] = {}
        self.changes: list[Change] = []
        self.touched: set[RegisteredSlide] = set()  # Of the slides that the project had.
        found = select(Patient.identifier, Patient.split, Patient.id).filter_by(
            project_id=project.id
        )
        patients = {row.id: RegisteredPatient(*row) for row in session.execute(found)}
        self._stored_splits = {patient: patient.split for patient in patients.values()}
        self._patients = {p.identifier.casefold(): p for p in patients.values() if p.identifier}
        columns = (Slide.__table__.c[name] for name in _READ)
        self._form = Form(questions_of(project))
        first = self._form.first
        slides = select(Slide.id, Slide.patient_id, *columns, SlideLabel.source, SlideLabel.label)
        slides = slides.outerjoin(SlideLabel, SlideLabel.of(first.question))
        self._stored = {
            row.id: row for row in session.execute(slides.where(Slide.project == project))
        }
        self.slides = {
            slide_id: RegisteredSlide(slide_id, patients[patient_id], *facts)
            for slide_id, patient_id, *facts in self._stored.values()
        }
        its_answer = (GivenAnswer.reading_id == Reading.id) & (
            GivenAnswer.question_id == first.question_id
        )
        imported = (
            select(Reading.slide_id, Reading.id, GivenAnswer.class_id, GivenAnswer.gleason)
            .outerjoin(GivenAnswer, its_answer)
            .where(Reading.project_id == project.id, Reading.user_id.is_(None), Reading.stands())
        )
        for slide_id, reading_id, class_id, gleason in session.execute(imported):
            if slide := self.slides.get(slide_id):  # A dry run holds no lock.
                slide.reading_id = reading_id
                slide.label = gleason or first.of_stored(class_id, None, None).text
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

    def change(self, slide: RegisteredSlide, field: Fact, value: str | None) -> None:
        match field:
            case "patient":
                before = self._give_to(slide, value)
            case "split":
                before, slide.patient.split = slide.patient.split, Split(value) if value else None
            case "mpp":
                before = None if slide.stated_mpp is None else str(slide.stated_mpp)
                slide.stated_mpp = None if value is None else float(value)
                slide.stale |= before != value
            case _:
                before = getattr(slide, field)
                setattr(slide, field, value)
        self.note(slide, field, before, value)

    def note(
        self, slide: RegisteredSlide, field: Fact, before: str | None, after: str | None
    ) -> None:
        if before != after and slide.id not in self.added:
            self.touched.add(slide)
            self.changes.append(
                Change(slide_id=slide.id, file=slide.file, field=field, before=before, after=after)
            )

    def settle_sides(self) -> None:
        """A patient who has no side takes that of their slides, training first: it is spent."""
        moved = [each for each in self.touched if each.former_split and not each.patient.split]
        for side in Split:
            for slide in moved:
                if slide.former_split == side:
                    slide.patient.split = slide.patient.split or side

    def write(self) -> None:
        session = self._session
        self._write_patients()
        relabelled = {change.slide_id for change in self.changes if change.field == "label"}
        started = now()
        own = {"project_id": self._project.id, "created_at": started}
        added = [_row(each) | own for each in self.added.values()]
        for place, row in enumerate(added):  # Of two copies, the first listed is the original.
            row["created_at"] = started + timedelta(microseconds=place)
        self._insert(Slide, added)
        changed = [self._difference(each) for each in self.touched]
        # Rows that set the same columns share a statement only where they follow each other.
        session.execute(update(Slide), sorted((row for row in changed if len(row) > 1), key=list))
        labelled = [each for each in self.added.values() if each.label]
        relabelled_slides = [*labelled, *(self.slides[slide_id] for slide_id in relabelled)]
        self._write_readings(relabelled_slides, own)
        drop_patients_without_slides(session, self._project)
        session.expire_all()
        current_label.refresh(session, self._project, (each.id for each in relabelled_slides))
        for slide in self._load([each.id for each in self.touched if each.conflict]):
            mark(slide, None)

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

    def _difference(self, slide: RegisteredSlide) -> dict[str, Any]:
        """Its id, and the columns that have changed: each one written costs its indexes."""
        stored = self._stored[slide.id]._asdict()
        return {
            name: new for name, new in _row(slide).items() if name == "id" or new != stored[name]
        }

    def _write_readings(self, slides: Sequence[RegisteredSlide], own: dict[str, Any]) -> None:
        if not slides:
            return
        rows = cache(self._reading)
        readings = [
            rows(each.label)[0] | own | {"slide_id": each.id, "supersedes_id": each.reading_id}
            for each in slides
        ]
        made = insert(Reading).returning(Reading.slide_id, Reading.id)
        ids = {row.slide_id: row.id for row in self._session.connection().execute(made, readings)}
        answers = [
            row | {"reading_id": ids[each.id]} for each in slides for row in rows(each.label)[1]
        ]
        self._insert(GivenAnswer, answers)

    def _reading(self, text: str | None) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """Its row, and its answers'."""
        first = self._form.first
        values = {} if text is None else {first.question_id: first.parse(text)}
        outcome = Outcome.GRADED if values else Outcome.WITHDRAWN
        row = {"purpose": Purpose.GRADING, "outcome": outcome, "blind": False}
        return row | self._form.words(values), answer_rows(values)

    def _insert(self, table: type[Slide | GivenAnswer], rows: list[dict[str, Any]]) -> None:
        if rows:
            self._session.connection().execute(insert(table), rows)

    def _load(self, ids: Sequence[UUID]) -> list[Slide]:
        parts = (select(Slide).where(Slide.id.in_(part)) for part in in_parts(ids))
        return [slide for query in parts for slide in self._session.scalars(query)]


def _row(slide: RegisteredSlide) -> dict[str, Any]:
    return {name: getattr(slide, name) for name in _WRITTEN} | {"patient_id": slide.patient.id}
