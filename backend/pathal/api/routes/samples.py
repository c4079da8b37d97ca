from fastapi import APIRouter

from pathal.api.access import Admin, Db
from pathal.api.paging import Window
from pathal.core.evaluation import Evaluation
from pathal.core.schemas import Id, Page
from pathal.reports.reader_study import StudyView, studies_of, study_view
from pathal.reports.spot_checks import SpotCheckView, spot_check_view, spot_checks
from pathal.study.models.samples import SealedScore
from pathal.study.rounds.held_out import evaluation_of, scored_sealed_slides
from pathal.study.samples.reader_study import start_study, stop_study
from pathal.study.samples.schemas import NewSpotCheck, NewStudy, ScoreSealedSet, SealedSet
from pathal.study.samples.sealed_set import sealed_set, start_scoring
from pathal.study.samples.spot_check import start_spot_check

router = APIRouter(prefix="/projects/{name}", tags=["studies"])


@router.get("/sealed-set")
def get_sealed_set(session: Db, admin: Admin) -> SealedSet:
    return sealed_set(session, admin.project)


@router.get("/sealed-set/evaluation")
def get_sealed_evaluation(session: Db, admin: Admin) -> Evaluation | None:
    """The same figures as the test set's. Null until the set has been scored."""
    score = session.get(SealedScore, admin.project.id)
    if score is None:
        return None
    return evaluation_of(session, scored_sealed_slides(session, score.round))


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


@router.post("/reader-studies", status_code=201)
def start_reader_study(session: Db, admin: Admin, body: NewStudy) -> StudyView:
    """Mix easy, hard and noisy slides into the grading queue. Their readings change no label.

    It gets 409 if the project's readers could not finish it.
    """
    return study_view(session, start_study(session, admin.user, admin.project, body))


@router.get("/reader-studies")
def list_reader_studies(session: Db, admin: Admin, window: Window) -> Page[StudyView]:
    """Newest first."""
    return window.of([study_view(session, each) for each in studies_of(session, admin.project)])


@router.post("/reader-studies/{study_id}/stop", status_code=204)
def stop_reader_study(session: Db, admin: Admin, study_id: Id) -> None:
    stop_study(session, admin.user, admin.project, study_id)
