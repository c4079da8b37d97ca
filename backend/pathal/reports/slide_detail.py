"""All that an admin is shown of one slide."""

from dataclasses import replace
from uuid import UUID

from pydantic import Field
from sqlalchemy import select

from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.reports.tables.slides import SlideRow, slides_table
from pathal.study.labelling.mark_schemas import SlideMark
from pathal.study.labelling.marks import marks_on
from pathal.study.labelling.review_schemas import ModelOpinion, TimelineEvent, TrainingRecord
from pathal.study.models.labels import LabelSource, LabelState, SlideLabel
from pathal.study.models.slides import KeptCell, Override, Slide
from pathal.study.questions.asked import questions_of
from pathal.study.rounds.review_evidence import model_opinion, training_record
from pathal.study.rounds.timeline import timeline


class StandingAnswer(Output):
    state: LabelState
    source: LabelSource | None
    label: str | None
    gleason: str | None


class SlideDetail(SlideRow):
    answers: dict[str, StandingAnswer] = Field(description="To further questions, by key.")
    path: str
    patient_id: int
    case_id: int | None
    companion: bool
    columns: dict[str, str] = Field(description="Its cells in the kept columns of manifests.")
    width: int | None
    height: int | None
    mpp: float | None
    tissue_share: float | None = Field(description="How much of the tissue the patches cover.")
    patches: int
    left_out: dict[str, float] = Field(description="The other shares of it, by reason.")
    has_picture: bool
    picture_version: str | None = Field(description="Changes with the picture.")
    override: Override | None
    stale: bool = Field(description="Waiting to be checked and encoded.")
    duplicate_of_id: UUID | None
    marks: list[SlideMark]
    model: ModelOpinion | None
    training: TrainingRecord | None
    timeline: list[TimelineEvent]


def slide_detail(session: Session, slide: Slide) -> SlideDetail:
    table = slides_table(session, slide.project)
    [row] = replace(table, query=table.query.where(Slide.id == slide.id)).rows(session)
    first, *further = questions_of(slide.project)
    stored = session.scalars(select(SlideLabel).filter_by(slide_id=slide.id))
    labels = {each.question_id: StandingAnswer.model_validate(each) for each in stored}
    cells = session.execute(select(KeptCell.heading, KeptCell.value).filter_by(slide_id=slide.id))
    return SlideDetail(
        **dict(row),
        answers={each.key: labels[each.id] for each in further if each.id in labels},
        path=slide.path,
        patient_id=slide.patient_id,
        case_id=slide.case_id,
        companion=slide.companion,
        columns={cell.heading: cell.value for cell in sorted(cells)},
        width=slide.width,
        height=slide.height,
        mpp=slide.mpp,
        tissue_share=slide.tissue_share,
        patches=len(slide.patches),
        left_out=slide.left_out,
        has_picture=slide.picture is not None,
        picture_version=slide.picture,
        override=slide.override,
        stale=slide.stale,
        duplicate_of_id=slide.duplicate_of_id,
        marks=marks_on(session, slide),
        model=model_opinion(session, slide, first),
        training=training_record(session, slide, first),
        timeline=timeline(session, slide),
    )
