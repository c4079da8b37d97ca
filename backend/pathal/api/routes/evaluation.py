import io

from fastapi import APIRouter, Response

from pathal.api.access import Admin, Db
from pathal.api.paging import attachment
from pathal.core.evaluation import Evaluation
from pathal.core.schemas import Id
from pathal.platform import audit_log
from pathal.reports.site_check import RoundEvaluation, evaluate_round
from pathal.reports.tables.scored import scored_table
from pathal.reports.writers import MEDIA_TYPES, Format, write_table
from pathal.study.models.samples import SealedScore
from pathal.study.rounds.held_out import evaluation_of, scored_sealed_slides
from pathal.study.rounds.service import get_round, trained_round

router = APIRouter(prefix="/projects/{name}", tags=["rounds"])


@router.get("/rounds/{number}/evaluation")
def get_round_evaluation(session: Db, admin: Admin, number: Id) -> RoundEvaluation:
    """The test set's figures and curves, and the site check."""
    return evaluate_round(session, get_round(session, admin.project, number))


@router.get("/sealed-set/evaluation")
def get_sealed_evaluation(session: Db, admin: Admin) -> Evaluation | None:
    """The same figures as the test set's. Null until the set has been scored."""
    score = session.get(SealedScore, admin.project.id)
    if score is None:
        return None
    return evaluation_of(session, scored_sealed_slides(session, score.round))


@router.get(
    "/rounds/{number}/scored",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
def download_scored_slides(
    session: Db, admin: Admin, number: Id, download: Format = "json"
) -> Response:
    """Each held-out slide that its model was scored on, with its label and probabilities."""
    table, content = scored_table(trained_round(session, admin.project, number)), io.BytesIO()
    write_table(table.row, table.rows(session), download, content)
    audit_log.record(session, admin.user, "export", admin.project, table.name, format=download)
    return attachment(content.getvalue(), f"{table.name}.{download}", MEDIA_TYPES[download])
