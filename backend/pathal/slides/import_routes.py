import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import anyio
from fastapi import APIRouter, Depends, Header, Request

from pathal.audit import service as audit
from pathal.errors import NotFoundError
from pathal.jobs.models import JobKind
from pathal.jobs.schemas import JobRow
from pathal.jobs.service import get_job
from pathal.schemas import Id, Input, Line
from pathal.slides import folders, service
from pathal.slides.schemas import FolderListing, ImportReport, ImportRequest, Upload
from pathal.web.access import Admin, Db

router = APIRouter(prefix="/projects/{name}", tags=["import"])

_UPLOADS_AT_ONCE = 4


class FolderRequest(Input):
    path: Line | None = None


class ImportView(JobRow):
    result: ImportReport | None


@router.post("/imports", status_code=202)
def start_import(session: Db, admin: Admin, body: ImportRequest) -> ImportView:
    """Once it is done the slides are registered, and `encode` jobs check and encode them."""
    return ImportView.model_validate(service.start_import(session, admin.user, admin.project, body))


@router.get("/imports/{job_id}")
def get_import(session: Db, admin: Admin, job_id: Id) -> ImportView:
    job = get_job(session, admin.project, job_id)
    if job.kind != JobKind.IMPORT:
        raise NotFoundError(f"Job {job_id} is not an import.")
    return ImportView.model_validate(job)


@router.post("/folders")
def list_folder(session: Db, admin: Admin, body: FolderRequest) -> FolderListing:
    """Browse the allowed folders. It is a POST to keep names, which may identify, out of URLs."""
    return folders.list_folder(
        session.settings, admin.project, None if body.path is None else Path(body.path)
    )


async def _upload_turn() -> AsyncIterator[None]:
    yield


@router.post(
    "/uploads",
    status_code=201,
    # Uploads last minutes, and must not use up the requests that may run at once.
    dependencies=[Depends(_upload_turn, max_concurrency=_UPLOADS_AT_ONCE)],
    max_body_size=sys.maxsize,  # The handler applies PATHAL_MAX_UPLOAD_BYTES.
    openapi_extra={
        "requestBody": {
            "content": {
                "application/octet-stream": {"schema": {"type": "string", "format": "binary"}}
            }
        }
    },
)
async def upload(
    request: Request,
    session: Db,
    admin: Admin,
    x_file_name: Annotated[Line, Header(description="Percent-encoded. It may have folders.")],
) -> Upload:
    """Store one file in the project's upload folder. Then import that folder."""
    limit = session.settings.max_upload_bytes
    folders.check_upload_size(int(request.headers.get("content-length", 0)), limit)
    folder, file = folders.upload_folder(session.settings, admin.project), unquote(x_file_name)
    await anyio.to_thread.run_sync(session.commit)  # Gives the connection back meanwhile.
    await folders.receive_upload(folder, file, request.stream(), limit)
    audit.record(session, admin.user, "upload", admin.project)
    return Upload(folder=str(folder), file=file)
