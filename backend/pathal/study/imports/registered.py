"""What an import needs to know of a project's slides, patients, answers and kept columns."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from sqlalchemy import delete, insert, select, tuple_

from pathal.core.errors import PathalError
from pathal.core.questions import FLAG_SCHEME
from pathal.core.slide_facts import ExternalFeatures
from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.sources.manifests.cells import MISSING, UNKNOWN, read_flag
from pathal.sources.manifests.tables import heading_key, parse_number
from pathal.study.cohort.state import side_conflict
from pathal.study.labelling.recording import Form
from pathal.study.models.labelling import GivenAnswer, Reading
from pathal.study.models.labels import LabelSource, SlideLabel
from pathal.study.models.slides import Case, KeptCell, Patient, Slide, SlideState, Split
from pathal.study.questions.values import Meanings, Value

_WRITTEN = (
    "path", "file", "site", "scanner", "stain", "stated_mpp", "stated_companion", "companion",
    "has_image", "former_split", "size_bytes", "signature", "stale", "case_id",
)  # fmt: skip
MAX_TEXT_LENGTH = 1000


@dataclass(slots=True, eq=False)
class RegisteredPatient:
    identifier: str | None
    split: Split | None = None
    id: int | None = None


@dataclass(slots=True, eq=False)
class RegisteredSlide:
    id: UUID
    patient: RegisteredPatient
    path: str
    file: str
    site: str | None = None
    scanner: str | None = None
    stain: str | None = None
    stated_mpp: float | None = None
    stated_companion: bool | None = None
    companion: bool = False
    has_image: bool = True
    former_split: Split | None = None
    size_bytes: int | None = None
    signature: str | None = None
    stale: bool = True
    case_id: int | None = None
    case: str | None = None
    state: SlideState = SlideState.PENDING
    label_source: LabelSource | None = None
    peoples_label: str | None = None
    # The imported ones, by the question's key. A grade is its Gleason score where it has one.
    answers: dict[str, str] = field(default_factory=dict)
    reading_id: int | None = None
    features: ExternalFeatures | None = None  # The lab's own, for a new slide.

    @property
    def conflict(self) -> str | None:
        return side_conflict(self.former_split, self.patient.split)

    @property
    def case_key(self) -> tuple[RegisteredPatient, str | None]:
        return self.patient, self.case and self.case.casefold()

    def row(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in _WRITTEN}
        return own | {"id": self.id, "patient_id": self.patient.id}


def load_patients(session: Session, project: Project) -> dict[int, RegisteredPatient]:
    found = select(Patient.identifier, Patient.split, Patient.id).filter_by(project_id=project.id)
    return {row.id: RegisteredPatient(*row) for row in session.execute(found)}


def load_slides(
    session: Session, project: Project, form: Form, patients: dict[int, RegisteredPatient]
) -> dict[UUID, RegisteredSlide]:
    found = (
        select(Slide.id, Slide.patient_id, *(Slide.__table__.c[name] for name in _WRITTEN))
        .add_columns(Case.identifier, Slide.state, SlideLabel.source, SlideLabel.label)
        .outerjoin_from(Slide, Case)
        .outerjoin(SlideLabel, SlideLabel.of(form.first.question))
        .where(Slide.project == project)
    )
    slides = {
        slide_id: RegisteredSlide(slide_id, patients[patient_id], *facts)
        for slide_id, patient_id, *facts in session.execute(found)
    }
    meanings = {each.question_id: (each.question.key, each) for each in [form.first, *form.further]}
    imported = (
        select(Reading.slide_id, Reading.id, GivenAnswer.question_id)
        .add_columns(GivenAnswer.class_id, GivenAnswer.value, GivenAnswer.gleason)
        .outerjoin(GivenAnswer, GivenAnswer.reading_id == Reading.id)
        .where(Reading.project_id == project.id, Reading.user_id.is_(None), Reading.stands())
    )
    for slide_id, reading_id, question_id, class_id, value, gleason in session.execute(imported):
        if slide := slides.get(slide_id):  # A dry run holds no lock.
            slide.reading_id = reading_id
            key, meaning = meanings.get(question_id, (None, None))
            if key and meaning and (text := meaning.of_stored(class_id, value, gleason).text):
                slide.answers[key] = gleason or text
    return slides


class KeptColumns:
    """A manifest's other columns, which are kept as text to filter and to score by."""

    def __init__(self, session: Session, project: Project) -> None:
        self._session, self._project = session, project
        known = select(KeptCell.heading).filter_by(project_id=project.id).distinct()
        self._known = {heading_key(each): each for each in session.scalars(known)}
        self._stored: dict[str, dict[UUID, str]] = {}
        self.edits: dict[tuple[UUID, str], str | None] = {}

    def known_as(self, heading: str) -> str | None:
        """`Tumour Stage` and `tumour_stage` are one column, spelt as it first was."""
        return self._known.get(heading_key(heading))

    def put(self, slide_id: UUID, heading: str, value: str | None) -> str | None:
        """Returns the value that was stored."""
        if heading not in self._stored:
            cells = select(KeptCell.slide_id, KeptCell.value)
            cells = cells.filter_by(project_id=self._project.id, heading=heading)
            self._stored[heading] = {
                row.slide_id: row.value for row in self._session.execute(cells)
            }
        if (before := self._stored[heading].get(slide_id)) != value:
            self.edits[slide_id, heading] = value
        return before

    def drop(self, slide_ids: Collection[UUID], headings: Collection[str]) -> None:
        for heading in headings:
            for slide_id in slide_ids:
                self.put(slide_id, heading, None)

    def write(self) -> None:
        replaced = [key for key in self.edits if key[0] in self._stored[key[1]]]
        for part in in_parts(replaced):
            cells = tuple_(KeptCell.slide_id, KeptCell.heading).in_(part)
            self._session.execute(delete(KeptCell).where(cells))
        rows = [
            {"project_id": self._project.id, "slide_id": slide_id, "heading": name, "value": value}
            for (slide_id, name), value in self.edits.items()
            if value is not None
        ]
        if rows:
            self._session.connection().execute(insert(KeptCell), rows)


def read_answer(meanings: Meanings, cell: str) -> str | None:
    """In the words in which it is stored. None for an empty cell."""
    question = meanings.question
    if question.kind == "flag":
        flag = read_flag(cell, question.title)
        return None if flag is None else FLAG_SCHEME.classes[flag]
    if question.kind == "text":
        if len(cell) > MAX_TEXT_LENGTH:
            raise PathalError(f"'{question.title}' takes up to {MAX_TEXT_LENGTH:,} characters.")
        return None if cell.casefold() in MISSING else " ".join(cell.split())
    if question.kind == "number":
        with suppress(PathalError):  # The question has a better message.
            cell = str(parse_number(cell.removesuffix(question.unit or "")))
    try:
        value = meanings.parse(cell)
    except PathalError:
        if cell.casefold() in (MISSING if question.kind == "class" else UNKNOWN):
            return None
        raise
    return value.gleason or value.text


def stored_value(meanings: Meanings, answer: str) -> Value:
    """A number stands even if its question's limits have changed since."""
    return Value(answer) if meanings.kind == "number" else meanings.parse(answer)
