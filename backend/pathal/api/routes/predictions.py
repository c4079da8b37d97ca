import io
from typing import Annotated

from fastapi import APIRouter, Query, Response

from pathal.api.access import Admin, Db
from pathal.api.paging import Window, attachment
from pathal.core.schemas import Id, Page
from pathal.platform import audit_log
from pathal.reports.prediction_file import write_predictions
from pathal.reports.writers import MEDIA_TYPES, Format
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


@router.get(
    "/{job_id}/report", response_class=Response, responses={200: {"content": {"text/html": {}}}}
)
def download_prediction_report(session: Db, admin: Admin, job_id: Id) -> Response:
    """Those scores, with their curves, as one file. It names no patient or slide."""
    from pathal.reports.prediction_report import prediction_report

    scores = prediction_scores(session, admin.project, job_id)
    job = service.get_prediction(session, admin.project, job_id)
    assert job.summary is not None
    page = prediction_report(f"round {job.round} of {admin.project.name}", job.summary, scores)
    name = f"prediction-{job_id}"
    audit_log.record(session, admin.user, "export", admin.project, name, format="html")
    return attachment(page, f"{name}.html", "text/html")


@router.get("/{job_id}/slides", response_model=Page[PredictedSlide])
def list_predicted_slides(
    session: Db,
    admin: Admin,
    job_id: Id,
    window: Window,
    download: Annotated[Format | None, Query(description="Send every row, as a file.")] = None,
) -> Page[PredictedSlide] | Response:
    """Slides with a problem come first. A file has a column `p_CLASS` for each class."""
    result = service.prediction_result(session, admin.project, job_id)
    if download is None:
        return window.of(result.slides)
    name, content = f"prediction-{job_id}", io.BytesIO()
    write_predictions(result, download, content)
    audit_log.record(session, admin.user, "export", admin.project, name, format=download)
    return attachment(content.getvalue(), f"{name}.{download}", MEDIA_TYPES[download])
