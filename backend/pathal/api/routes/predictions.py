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
from pathal.study.predictions.schemas import PredictedSlide, PredictionRequest, PredictionView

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
