from fastapi import APIRouter

from pathal.api.access import Admin, Db
from pathal.reports.dashboard.agreement import Readers, readers
from pathal.reports.dashboard.next_step import Outlook, outlook
from pathal.reports.dashboard.overview import Overview, overview
from pathal.reports.dashboard.review_yield import ReviewSummary, review_summary
from pathal.study.goals.service import catch_up

router = APIRouter(prefix="/projects/{name}", tags=["dashboard"])


@router.get("/overview")
def get_overview(session: Db, admin: Admin) -> Overview:
    session.see_one_instant()  # Some counts are the differences of others.
    return overview(session, admin.project)


@router.get("/readers")
def get_readers(session: Db, admin: Admin) -> Readers:
    return readers(session, admin.project)


@router.get("/review/summary")
def get_review_summary(session: Db, admin: Admin) -> ReviewSummary:
    return review_summary(session, admin.project)


@router.get("/outlook")
def get_outlook(session: Db, admin: Admin) -> Outlook:
    """The goal, if there is one, and the next thing to do."""
    catch_up(session, admin.project)
    session.see_one_instant()
    return outlook(session, admin.project, overview(session, admin.project))
