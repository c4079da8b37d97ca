from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import and_, func, literal, select

from pathal.core.round_settings import Complexity
from pathal.core.schemas import Id, Line, Output, Search
from pathal.platform.database import Session
from pathal.platform.listing import Listing, matching, mentioning
from pathal.platform.models.projects import Project
from pathal.reports.tables.slide_rows import PatientRow, SlideReference, SlideRow
from pathal.study.models.rounds import RoundSlide
from pathal.study.models.slides import (
    HAS_FINDINGS,
    LabelSource,
    LabelState,
    Override,
    Patient,
    Slide,
    SlideState,
    Split,
)
from pathal.study.rounds.service import last_trained_round


@dataclass(frozen=True)
class SlideFilter:
    search: Search = None
    state: SlideState | None = None
    label_state: LabelState | None = None
    label: Line | None = None
    source: LabelSource | None = None
    model_label: Line | None = None
    complexity: Complexity | None = None
    split: Split | None = None
    site: Line | None = None
    scanner: Line | None = None
    patient_id: Id | None = None
    has_findings: bool | None = None


_PEOPLES_COLUMNS = (
    Slide.id,
    Slide.file,
    Patient.identifier.label("patient"),
    Slide.label,
    Slide.gleason,
    Slide.label_source.label("source"),
    Patient.split,
    Slide.site,
    Slide.scanner,
)


def slides_table(
    session: Session, project: Project, wanted: SlideFilter | None = None
) -> Listing[SlideRow]:
    wanted = wanted or SlideFilter()
    last = last_trained_round(session, project)
    of_last_round = and_(RoundSlide.slide_id == Slide.id, RoundSlide.round_id == (last and last.id))
    filters = matching(
        (Slide.state, wanted.state),
        (Slide.label_state, wanted.label_state),
        (Slide.label, wanted.label),
        (Slide.label_source, wanted.source),
        (RoundSlide.prediction, wanted.model_label),
        (RoundSlide.complexity, wanted.complexity),
        (Patient.split, wanted.split),
        (Slide.site, wanted.site),
        (Slide.scanner, wanted.scanner),
        (Slide.patient_id, wanted.patient_id),
        (HAS_FINDINGS, wanted.has_findings),
    )
    query = (
        select(*_PEOPLES_COLUMNS, Slide.label_state, Slide.state, Slide.problem, Slide.findings)
        .add_columns(RoundSlide.prediction.label("model_label"), RoundSlide.complexity)
        .add_columns(RoundSlide.confidence.label("model_confidence"))
        .add_columns(literal(last and last.number).label("model_round"))
        .outerjoin_from(Slide, Patient)
        .outerjoin(RoundSlide, of_last_round)
        .where(Slide.project == project, *filters)
        .where(*mentioning(wanted.search, Slide.file, Patient.identifier, Slide.site))
        .order_by(Slide.file)
    )
    return Listing("slides", SlideRow, query)


def slide_ids_table(project: Project) -> Listing[SlideReference]:
    query = select(Slide.id).where(Slide.project == project).order_by(Slide.id)
    return Listing("slides", SlideReference, query)


class LabelRow(Output):
    file: str
    patient: str | None
    label: str
    source: LabelSource
    gleason: str | None
    split: Split | None
    site: str | None
    scanner: str | None
    id: UUID


def labels_table(project: Project) -> Listing[LabelRow]:
    """People's labels only, and none of a slide that has been excluded."""
    query = (
        select(*_PEOPLES_COLUMNS)
        .outerjoin_from(Slide, Patient)
        .where(Slide.project == project, Slide.label_state == LabelState.LABELLED)
        .where(Slide.override.is_distinct_from(Override.EXCLUDE))
        .order_by(Slide.file)
    )
    return Listing("labels", LabelRow, query)


def patients_table(
    project: Project, search: str | None, split: Split | None
) -> Listing[PatientRow]:
    slides = select(func.count()).where(Slide.patient_id == Patient.id)
    query = (
        select(Patient.id, Patient.identifier.label("patient"), Patient.split)
        .add_columns(
            slides.label("slides"), slides.where(Slide.label.is_not(None)).label("labelled")
        )
        .where(Patient.project_id == project.id, *matching((Patient.split, split)))
        .where(*mentioning(search, Patient.identifier))
        .order_by(Patient.identifier.nulls_last(), Patient.id)
    )
    return Listing("patients", PatientRow, query)
