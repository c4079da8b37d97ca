import sys
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote
from uuid import UUID

import anyio
from fastapi import APIRouter, Depends, Header, Query, Request

from pathal.api.access import Admin, Db
from pathal.core.schemas import Id, Input, Line
from pathal.platform import audit_log
from pathal.sources.manifests.preview import ManifestPreview
from pathal.study.cohort import folders, uploads
from pathal.study.cohort.folders import FolderListing
from pathal.study.cohort.uploads import Upload
from pathal.study.imports import service
from pathal.study.imports.schemas import ImportRequest, ImportView, ManifestRequest
from pathal.study.imports.service import Readiness, readiness

router = APIRouter(prefix="/projects/{name}", tags=["import"])

_UPLOADS_AT_ONCE = 4


class FolderRequest(Input):
    path: Line | None = None


@router.post("/imports", status_code=202)
def start_import(session: Db, admin: Admin, body: ImportRequest) -> ImportView:
    """Once it is done the slides are registered, and `encode` jobs check and encode them."""
    return ImportView.model_validate(service.start_import(session, admin.user, admin.project, body))


@router.get("/imports/{job_id}")
def get_import(session: Db, admin: Admin, job_id: Id) -> ImportView:
    return ImportView.model_validate(service.get_import(session, admin.project, job_id))


@router.get("/imports/{job_id}/readiness")
def get_readiness(session: Db, admin: Admin, job_id: Id) -> Readiness:
    """Poll it as a job. It is done once the import is, and all of its slides are encoded."""
    session.see_one_instant()
    return readiness(session, service.get_import(session, admin.project, job_id))


@router.post("/imports/{job_id}/confirm", status_code=202)
def confirm_import(session: Db, admin: Admin, job_id: Id) -> ImportView:
    """Import what this dry run showed. That fails if it would now do anything else."""
    dry_run = service.get_import(session, admin.project, job_id)
    return ImportView.model_validate(service.confirm(session, admin.user, dry_run))


@router.post("/imports/{job_id}/undo")
def undo_import(session: Db, admin: Admin, job_id: Id) -> ImportView:
    """Remove the slides that it added, unless someone has read one, and take back its changes."""
    job = service.get_import(session, admin.project, job_id)
    service.undo(session, admin.user, job)
    return ImportView.model_validate(job)


@router.post("/manifest-preview")
def preview_manifest(session: Db, admin: Admin, body: ManifestRequest) -> ManifestPreview:
    """A manifest's first rows, and what these options would take each of its columns for."""
    return service.preview(session, admin.project, body)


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
    replace: Annotated[bool, Query(description="A different file of the same name.")] = False,
    prediction: Annotated[
        UUID | None, Query(description="Any new id, shared by the files of one prediction.")
    ] = None,
) -> Upload:
    """Store one file. Then import, or predict, the folder that the answer names."""
    settings, project = session.settings, admin.project
    uploads.check_upload_size(
        int(request.headers.get("content-length", 0)), settings.max_upload_bytes
    )
    folder, file = folders.upload_folder(settings, project), unquote(x_file_name)
    if prediction:
        folder = folders.prediction_uploads(settings, project) / str(prediction)
    target = uploads.upload_path(folder, file)
    await anyio.to_thread.run_sync(session.commit)  # Gives the connection back meanwhile.
    placing = partial(uploads.put_in_place, session, project, target, replace=replace)
    await uploads.receive_upload(target, request.stream(), settings.max_upload_bytes, placing)
    audit_log.record(session, admin.user, "upload", project)
    return Upload(folder=str(folder), file=file)
