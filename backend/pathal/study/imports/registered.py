"""What an import needs to know of a project's slides and patients."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from sqlalchemy import select

from pathal.core.slide_facts import ExternalFeatures
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.cohort.state import side_conflict
from pathal.study.labelling.recording import Form
from pathal.study.models.labelling import GivenAnswer, Reading
from pathal.study.models.labels import LabelSource, SlideLabel
from pathal.study.models.slides import Case, Patient, Slide, SlideState, Split

_WRITTEN = (
    "path", "file", "site", "scanner", "stain", "stated_mpp", "stated_companion", "companion",
    "has_image", "former_split", "size_bytes", "signature", "stale", "case_id",
)  # fmt: skip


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
