from fastapi import APIRouter

from pathal.api.access import Admin, Db
from pathal.reports.dashboard.advice import Advice, advise
from pathal.reports.dashboard.agreement import readers
from pathal.reports.dashboard.overview import overview
from pathal.reports.dashboard.review_yield import review_summary
from pathal.reports.dashboard.schemas import Overview, Readers, ReviewSummary
from pathal.study.rounds.service import comparable_rounds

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


@router.get("/advice")
def get_advice(session: Db, admin: Admin) -> Advice | None:
    """The gain to expect from another round like the last. Null before three scored rounds."""
    done = [
        round_.metrics for round_ in comparable_rounds(session, admin.project) if round_.metrics
    ]
    curve = [(each.readings_used, each.test.score) for each in done if each.test.score]
    batches = [each.informative for each in done if each.informative]
    options = admin.project.options
    readings_a_slide = max(options.readings_per_slide, 1 + options.double_read_share)
    return advise(curve, round(batches[-1] * readings_a_slide)) if batches else None
