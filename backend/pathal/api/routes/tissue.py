from typing import Annotated

from fastapi import APIRouter, Depends, Response

from pathal.api.access import Admin, AdministeredSlide, Db
from pathal.api.paging import Lister
from pathal.core.schemas import Page
from pathal.reports.tables.contact_sheet import SheetFilter, sheet_table
from pathal.study.cohort.tissue import (
    CorrectionChange,
    CorrectionView,
    Coverage,
    SheetRow,
    correct_tissue,
    coverage_of,
    view_correction,
)

router = APIRouter(tags=["tissue"])


@router.get("/projects/{name}/tissue", response_model=Page[SheetRow])
def list_tissue(
    admin: Admin, lister: Lister, wanted: Annotated[SheetFilter, Depends()]
) -> Response:
    """Each slide's tissue and what was left out, the most doubtful first."""
    return lister.answer(sheet_table(admin.project, wanted), admin.project)


@router.get("/projects/{name}/coverage")
def get_coverage(session: Db, admin: Admin) -> Coverage:
    """How much of the slides' tissue the model sees."""
    return coverage_of(session, admin.project)


@router.get("/slides/{slide_id}/correction")
def get_correction(access: AdministeredSlide) -> CorrectionView:
    return view_correction(access.slide)


@router.put("/slides/{slide_id}/correction")
def set_correction(
    session: Db, access: AdministeredSlide, body: CorrectionChange
) -> CorrectionView:
    """Add tissue that was missed, or leave some out. A worker then encodes the slide again."""
    correct_tissue(session, access.member, access.slide, body)
    return view_correction(access.slide)
