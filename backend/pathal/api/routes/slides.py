from typing import Annotated

from fastapi import APIRouter, Depends, Response

from pathal.api.access import Admin, AdministeredSlide, Db, Reader
from pathal.api.paging import Lister
from pathal.core.schemas import Page
from pathal.platform.models.projects import Role
from pathal.reports.areas import AreasView, areas_view
from pathal.reports.slide_detail import SlideDetail, slide_detail
from pathal.reports.tables.final import Finisher
from pathal.reports.tables.slides import (
    LabelRow,
    SlideFilter,
    SlideReference,
    SlideRow,
    labels_table,
    slide_ids_table,
    slides_table,
)
from pathal.study import slide_changes as service
from pathal.study.goals.service import catch_up, up_to_date
from pathal.study.questions.asked import first_question
from pathal.study.rounds.service import last_trained_round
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
    return slide_detail(session, access.slide)


@router.patch("/slides/{slide_id}")
def change_slide(session: Db, access: AdministeredSlide, body: SlideChange) -> SlideDetail:
    """Overrule the quality check, or give the scale or another file. A worker then looks again."""
    service.change_slide(session, access.member.user, access.slide, body)
    return get_slide(session, access)


@router.delete("/slides/{slide_id}", status_code=204)
def remove_slide(session: Db, access: AdministeredSlide, with_readings: bool = False) -> None:
    """Its features and its upload go too. A file on the server stays, and can be imported again."""
    service.remove_slide(session, access.member.user, access.slide, with_readings=with_readings)
