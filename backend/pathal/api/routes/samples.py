from fastapi import APIRouter

from pathal.api.access import Admin, Db
from pathal.api.paging import Window
from pathal.core.schemas import Page
from pathal.reports.spot_checks import SpotCheckView, spot_check_view, spot_checks
from pathal.study.samples.schemas import NewSpotCheck, ScoreSealedSet, SealedSet
from pathal.study.samples.sealed_set import sealed_set, start_scoring
from pathal.study.samples.spot_check import start_spot_check

router = APIRouter(prefix="/projects/{name}", tags=["studies"])


@router.get("/sealed-set")
def get_sealed_set(session: Db, admin: Admin) -> SealedSet:
    return sealed_set(session, admin.project)


@router.post("/sealed-set/score", status_code=202)
def score_sealed_set(session: Db, admin: Admin, body: ScoreSealedSet) -> SealedSet:
    start_scoring(session, admin.user, admin.project, body.round)
    return sealed_set(session, admin.project)


@router.post("/spot-checks", status_code=201)
def start_checking_the_model(session: Db, admin: Admin, body: NewSpotCheck) -> SpotCheckView:
    """Queue a random sample of the slides that only the model has graded, for blind reading."""
    return spot_check_view(session, start_spot_check(session, admin.user, admin.project, body))


@router.get("/spot-checks")
def list_spot_checks(session: Db, admin: Admin, window: Window) -> Page[SpotCheckView]:
    return window.of(spot_checks(session, admin.project))
