from fastapi import APIRouter, Response

from pathal.api.access import Admin, Db
from pathal.api.paging import Download, Window, attachment, sends, table_file
from pathal.core.schemas import Id, Page
from pathal.reports.exports import export_prediction_report
from pathal.reports.tables.predictions import prediction_rows
from pathal.study.predictions import service
from pathal.study.predictions.schemas import (
    PredictedSlide,
    PredictionRequest,
    PredictionScores,
    PredictionView,
)
from pathal.study.predictions.scoring import prediction_scores

router = APIRouter(prefix="/projects/{name}/predictions", tags=["predictions"])


@router.post("", status_code=202)
def start_prediction(session: Db, admin: Admin, body: PredictionRequest) -> PredictionView:
    """Grade slides with a round's model. They do not join the project. Cancel it as a job."""
    job = service.start_prediction(session, admin.user, admin.project, body)
    return service.get_prediction(session, admin.project, job.id)


@router.get("")
def list_predictions(session: Db, admin: Admin, window: Window) -> Page[PredictionView]:
    """Newest first."""
    return window.of(service.predictions(session, admin.project))


@router.get("/{job_id}")
def get_prediction(session: Db, admin: Admin, job_id: Id) -> PredictionView:
    return service.get_prediction(session, admin.project, job_id)


@router.get("/{job_id}/scores")
def get_prediction_scores(session: Db, admin: Admin, job_id: Id) -> PredictionScores:
    """Against the manifest's labels, with all that the test set's evaluation has."""
    return prediction_scores(session, admin.project, job_id)


@router.get("/{job_id}/report", **sends("text/html"))
def download_prediction_report(session: Db, admin: Admin, job_id: Id) -> Response:
    """Those scores, with their curves, as one file. It names no patient or slide."""
    page = export_prediction_report(session, admin.user, admin.project, job_id)
    return attachment(page, f"prediction-{job_id}.html", "text/html")


@router.get("/{job_id}/slides", response_model=Page[PredictedSlide])
def list_predicted_slides(
    session: Db, admin: Admin, job_id: Id, window: Window, download: Download = None
) -> Page[PredictedSlide] | Response:
    """Slides with a problem come first. A file has a column `p_CLASS` for each class."""
    result = service.prediction_result(session, admin.project, job_id)
    if download is None:
        return window.of(result.slides)
    rows = prediction_rows(f"prediction-{job_id}", result)
    return table_file(session, admin.user, admin.project, rows, download)
