from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse, StreamingResponse

from pathal.api.access import Admin, AdministeredSlide, Db
from pathal.api.paging import attachment, sends
from pathal.core.schemas import MAX_ID, Id
from pathal.reports import exports as service

router = APIRouter(tags=["exports"])

RoundNumber = Annotated[
    int | None,
    Query(alias="round", ge=1, le=MAX_ID, description="Unset: the last that has a model."),
]


@router.get("/projects/{name}/report", **sends("text/html"))
def download_report(session: Db, admin: Admin, number: RoundNumber = None) -> Response:
    """The study report, as one file. It names no patient, slide or reader."""
    page = service.export_report(session, admin.user, admin.project, number)
    return attachment(page, "study-report.html", "text/html")


@router.get("/projects/{name}/geojson", **sends("application/zip"))
def download_project_geojson(session: Db, admin: Admin, number: RoundNumber = None) -> Response:
    """A file for QuPath for each slide that has attention or marked regions."""
    parts = service.export_project_geojson(session, admin.user, admin.project, number)
    disposition = {"Content-Disposition": 'attachment; filename="geojson.zip"'}
    return StreamingResponse(parts, media_type="application/zip", headers=disposition)


@router.get("/slides/{slide_id}/geojson", **sends("application/geo+json"))
def download_slide_geojson(
    session: Db, access: AdministeredSlide, number: RoundNumber = None
) -> Response:
    """The model's attention and the readers' marked regions, for QuPath."""
    content = service.export_slide_geojson(session, access.member.user, access.slide, number)
    return attachment(content, f"{access.slide.id}.geojson", "application/geo+json")


@router.get("/projects/{name}/rounds/{number}/model", **sends("application/octet-stream"))
def download_model(session: Db, admin: Admin, number: Id) -> Response:
    """A safetensors file for `pathal predict --model`."""
    path = service.export_model(session, admin.user, admin.project, number)
    return FileResponse(
        path, filename=f"round-{number}.safetensors", media_type="application/octet-stream"
    )


@router.get("/projects/{name}/rounds/{number}/model-card", **sends("text/markdown"))
def download_model_card(session: Db, admin: Admin, number: Id) -> Response:
    card = service.export_model_card(session, admin.user, admin.project, number)
    return attachment(card, f"round-{number}.md", "text/markdown")
