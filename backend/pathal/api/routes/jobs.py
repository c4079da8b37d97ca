from fastapi import APIRouter, Response
from sqlalchemy import func, select

from pathal.api.access import Admin, Db
from pathal.api.job_schemas import JobView, job_view
from pathal.api.paging import Lister
from pathal.core.errors import ConflictError
from pathal.core.schemas import Id, Page
from pathal.platform.jobs import service
from pathal.platform.jobs.schemas import JobRow, ListedJob
from pathal.platform.listing import Listing, matching
from pathal.platform.models.jobs import Job, JobKind, JobState

router = APIRouter(prefix="/projects/{name}/jobs", tags=["jobs"])


@router.get("", response_model=Page[ListedJob])
def list_jobs(
    admin: Admin, lister: Lister, kind: JobKind | None = None, state: JobState | None = None
) -> Response:
    query = (
        select(*(Job.__table__.c[name] for name in JobRow.model_fields))
        .add_columns(func.coalesce(Job.payload["dry_run"].as_boolean(), False).label("dry_run"))
        .where(Job.project == admin.project, *matching((Job.kind, kind), (Job.state, state)))
        .order_by(Job.id.desc())
    )
    return lister.answer(Listing("jobs", ListedJob, query), admin.project)


@router.get("/{job_id}")
def get_job(session: Db, admin: Admin, job_id: Id) -> JobView:
    return job_view(service.get_job(session, admin.project, job_id))


@router.post("/{job_id}/cancel")
def cancel_job(session: Db, admin: Admin, job_id: Id) -> JobView:
    job = service.get_job(session, admin.project, job_id)
    service.cancel(session, admin.user, job)
    return job_view(job)


@router.post("/{job_id}/retry", status_code=202)
def retry_job(session: Db, admin: Admin, job_id: Id) -> JobView:
    """Run a failed or cancelled job again."""
    job = service.get_job(session, admin.project, job_id)
    if job.kind in (JobKind.ROUND, JobKind.SEALED_SCORE):
        raise ConflictError("Retry a round, or score the sealed set, from its own page or call.")
    service.retry(session, admin.user, job)
    return job_view(job)
