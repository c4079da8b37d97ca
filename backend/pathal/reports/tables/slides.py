from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from pydantic import Field
from sqlalchemy import String, and_, case, cast, exists, literal, select

from pathal.core.round_settings import Complexity
from pathal.core.schemas import Id, Line, Output
from pathal.platform.database import Session
from pathal.platform.listing import Listing, matching
from pathal.platform.models.projects import Project
from pathal.platform.search import Search, mentioning
from pathal.reports.areas import area_columns, has_areas
from pathal.reports.tables.answer_columns import grade_now, with_answers, with_columns
from pathal.reports.tables.final import Finisher
from pathal.study.models.labels import LABEL_STATE, LabelSource, LabelState, SlideLabel
from pathal.study.models.rounds import RoundSlide
from pathal.study.models.slides import (
    HAS_FINDINGS,
    Case,
    KeptCell,
    Override,
    Patient,
    QualityFinding,
    Slide,
    SlideState,
    Split,
)
from pathal.study.questions.asked import questions_of
from pathal.study.rounds.service import last_trained_round


class SlideReference(Output):
    """All that readers are told."""

    id: UUID


class SlideRow(Output):
    """The people's label and the model's grade are separate columns.

    Each further question adds a column named by its key, and `model_KEY` once it has been learnt.
    """

    file: str
    patient: str | None
    label: str | None
    gleason: str | None
    source: LabelSource | None
    label_state: LabelState | Literal["companion"]
    model_label: str | None = Field(description="By the last round's model.")
    model_confidence: float | None
    model_round: int | None
    complexity: Complexity | None
    split: Split | None
    site: str | None
    scanner: str | None
    state: SlideState
    problem: str | None
    findings: list[QualityFinding]
    id: UUID
    final_label: str | None = Field(
        description="A person's; else the one that a goal accepted or, with no goal, the model's."
    )
    final_source: LabelSource | Literal["model"] | None
    case: str | None
    stain: str | None
    has_image: bool
    unlike_training: bool | None = Field(description="Unlike the slides that the model has learnt.")


@dataclass(frozen=True)
class SlideFilter:
    search: Search = None
    state: SlideState | None = None
    label_state: LabelState | None = None
    label: Line | None = None
    source: LabelSource | None = None
    model_label: Line | None = None
    complexity: Complexity | None = None
    unlike_training: bool | None = None
    split: Split | None = None
    site: Line | None = None
    scanner: Line | None = None
    stain: Line | None = None
    column: Line | None = None  # A kept one. With `value`, the slides that have this in it.
    value: Line | None = None
    patient_id: Id | None = None
    case_id: Id | None = None
    has_image: bool | None = None
    has_findings: bool | None = None


_PEOPLES_COLUMNS = (
    Slide.id,
    Slide.file,
    Patient.identifier.label("patient"),
    SlideLabel.label,
    SlideLabel.gleason,
    SlideLabel.source,
    Patient.split,
    Slide.site,
    Slide.scanner,
    Case.identifier.label("case"),
    Slide.stain,
)
_STATE_SHOWN = case((Slide.companion, "companion"), else_=cast(LABEL_STATE, String))


def slides_table(
    session: Session,
    project: Project,
    wanted: SlideFilter | None = None,
    finisher: Finisher | None = None,
) -> Listing[SlideRow]:
    wanted, finisher = wanted or SlideFilter(), finisher or Finisher()
    first, *further = questions_of(project)
    last = finisher.model(session, project)
    of_last_round = and_(RoundSlide.slide_id == Slide.id, RoundSlide.round_id == (last and last.id))
    model_label = grade_now(last, RoundSlide.prediction)
    filters = matching(
        (Slide.state, wanted.state),
        (_STATE_SHOWN, wanted.label_state),
        (SlideLabel.label, wanted.label),
        (SlideLabel.source, wanted.source),
        (model_label, wanted.model_label),
        (RoundSlide.complexity, wanted.complexity),
        (RoundSlide.unlike_training, wanted.unlike_training),
        (Patient.split, wanted.split),
        (Slide.site, wanted.site),
        (Slide.scanner, wanted.scanner),
        (Slide.stain, wanted.stain),
        (Slide.patient_id, wanted.patient_id),
        (Slide.case_id, wanted.case_id),
        (Slide.has_image, wanted.has_image),
        (HAS_FINDINGS, wanted.has_findings),
    )
    if cell := matching((KeptCell.heading, wanted.column), (KeptCell.value, wanted.value)):
        filters.append(exists().where(KeptCell.slide_id == Slide.id, *cell))
    named = Slide.file, Patient.identifier, Case.identifier, Slide.site
    query = (
        select(*_PEOPLES_COLUMNS, _STATE_SHOWN.label("label_state"), Slide.has_image)
        .add_columns(Slide.state, Slide.problem, Slide.findings)
        .add_columns(model_label.label("model_label"), RoundSlide.complexity)
        .add_columns(RoundSlide.confidence.label("model_confidence"), RoundSlide.unlike_training)
        .add_columns(literal(last and last.number).label("model_round"))
        .add_columns(*finisher.columns(session, project, last))
        .outerjoin_from(Slide, Patient)
        .outerjoin_from(Slide, Case)
        .outerjoin(SlideLabel, SlideLabel.of(first))
        .outerjoin(RoundSlide, of_last_round & ~Slide.companion)
        .where(Slide.project == project, *filters)
        .where(*mentioning(wanted.search, *named))
        .order_by(Slide.file)
    )
    models = {
        each: last_trained_round(session, project, each) for each in further if each.scheme_kind
    }
    table = Listing("slides", SlideRow, query)
    if last and has_areas(session, last):
        table = with_columns(table, list(area_columns(last)))
    return with_answers(table, further, models)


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
    case: str | None
    stain: str | None


def labels_table(project: Project) -> Listing[LabelRow]:
    """People's labels only, and none of a companion or of a slide that has been excluded."""
    first, *further = questions_of(project)
    query = (
        select(*_PEOPLES_COLUMNS)
        .outerjoin_from(Slide, Patient)
        .outerjoin_from(Slide, Case)
        .outerjoin(SlideLabel, SlideLabel.of(first))
        .where(Slide.project == project, SlideLabel.state == LabelState.LABELLED)
        .where(Slide.override.is_distinct_from(Override.EXCLUDE), ~Slide.companion)
        .order_by(Slide.file)
    )
    return with_answers(Listing("labels", LabelRow, query), further, {})
