from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from sqlalchemy import select

from pathal.api.access import Admin, AdministeredSlide, Db, Reader
from pathal.api.paging import Lister
from pathal.core.schemas import Page
from pathal.platform.models.projects import Role
from pathal.reports.areas import AreasView, areas_view
from pathal.reports.tables.final import Finisher
from pathal.reports.tables.slide_rows import (
    SlideDetail,
    SlideReference,
    SlideRow,
    StandingAnswer,
)
from pathal.reports.tables.slides import (
    LabelRow,
    SlideFilter,
    labels_table,
    slide_ids_table,
    slides_table,
)
from pathal.study import slide_changes as service
from pathal.study.goals.service import catch_up, up_to_date
from pathal.study.labelling.marks import marks_on
from pathal.study.models.labels import SlideLabel
from pathal.study.models.slides import KeptCell, Slide
from pathal.study.questions.asked import (
    first_question,
    questions_of,
)
from pathal.study.rounds.review_evidence import model_opinion, training_record
from pathal.study.rounds.service import last_trained_round
from pathal.study.rounds.timeline import timeline
from pathal.study.slide_changes import SlideChange

router = APIRouter(tags=["slides"])


@router.get("/projects/{name}/slides", response_model=Page[SlideRow] | Page[SlideReference])
def list_slides(
    session: Db,
    reader: Reader,
    lister: Lister,
    wanted: Annotated[SlideFilter, Depends()],
    finisher: Annotated[Finisher, Depends()],
) -> Response:
    """Admins get the final table, and can filter it. Others get only ids."""
    if not reader.is_admin and wanted == SlideFilter():
        return lister.answer(slide_ids_table(reader.project), reader.project)
    reader.require(Role.ADMIN)
    project = reader.project
    if lister.download:
        with up_to_date(session, project):
            return lister.answer(slides_table(session, project, wanted, finisher), project)
    catch_up(session, project)
    return lister.answer(slides_table(session, project, wanted, finisher), project)


@router.get("/projects/{name}/labels", response_model=Page[LabelRow])
def list_labels(admin: Admin, lister: Lister) -> Response:
    """Each slide that people have labelled, with the label's source. No pseudo-labels."""
    return lister.answer(labels_table(admin.project), admin.project)


@router.get("/projects/{name}/areas")
def get_areas(session: Db, admin: Admin) -> AreasView | None:
    """How the last model's figures agree with the readers'. Null if it made no map."""
    last = last_trained_round(session, admin.project, first_question(admin.project))
    return areas_view(session, admin.project, last)


@router.get("/slides/{slide_id}")
def get_slide(session: Db, access: AdministeredSlide) -> SlideDetail:
    slide = access.slide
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


@router.patch("/slides/{slide_id}")
def change_slide(session: Db, access: AdministeredSlide, body: SlideChange) -> SlideDetail:
    """Overrule the quality check, or give the scale or another file. A worker then looks again."""
    service.change_slide(session, access.member.user, access.slide, body)
    return get_slide(session, access)


@router.delete("/slides/{slide_id}", status_code=204)
def remove_slide(session: Db, access: AdministeredSlide, with_readings: bool = False) -> None:
    """Its features and its upload go too. A file on the server stays, and can be imported again."""
    service.remove_slide(session, access.member.user, access.slide, with_readings=with_readings)
