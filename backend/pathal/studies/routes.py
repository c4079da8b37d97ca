from fastapi import APIRouter
from sqlalchemy import select

from pathal.schemas import Page
from pathal.studies.models import ReaderStudy
from pathal.studies.reader_study import start_study, study_view
from pathal.studies.schemas import NewStudy, ScoreSealedSet, SealedSet, StudyView
from pathal.studies.sealed_set import sealed_set, start_scoring
from pathal.web.access import Admin, Db
from pathal.web.listing import Window

router = APIRouter(prefix="/projects/{name}", tags=["studies"])


@router.post("/reader-studies", status_code=201)
def start_reader_study(session: Db, admin: Admin, body: NewStudy) -> StudyView:
    """Mix easy, hard and noisy slides into the grading queue. Their readings change no label."""
    return study_view(session, admin.project, start_study(session, admin, body))


@router.get("/reader-studies")
def list_reader_studies(session: Db, admin: Admin, window: Window) -> Page[StudyView]:
    studies = select(ReaderStudy).where(ReaderStudy.project_id == admin.project.id)
    newest_first = session.scalars(studies.order_by(ReaderStudy.id.desc())).all()
    return window.of([study_view(session, admin.project, study) for study in newest_first])


@router.get("/sealed-set")
def get_sealed_set(session: Db, admin: Admin) -> SealedSet:
    return sealed_set(session, admin.project)


@router.post("/sealed-set/score", status_code=202)
def score_sealed_set(session: Db, admin: Admin, body: ScoreSealedSet) -> SealedSet:
    start_scoring(session, admin, body.round)
    return sealed_set(session, admin.project)
