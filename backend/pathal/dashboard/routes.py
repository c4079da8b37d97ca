from fastapi import APIRouter

from pathal.dashboard.agreement import readers
from pathal.dashboard.overview import overview
from pathal.dashboard.review_yield import review_summary
from pathal.dashboard.schemas import Overview, Readers, ReviewSummary
from pathal.web.access import Admin, Db

router = APIRouter(prefix="/projects/{name}", tags=["dashboard"])


@router.get("/overview")
def get_overview(session: Db, admin: Admin) -> Overview:
    return overview(session, admin.project)


@router.get("/readers")
def get_readers(session: Db, admin: Admin) -> Readers:
    return readers(session, admin.project)


@router.get("/review/summary")
def get_review_summary(session: Db, admin: Admin) -> ReviewSummary:
    return review_summary(session, admin.project)
