from fastapi import APIRouter, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    ProcessCollector,
    generate_latest,
)
from sqlalchemy import func, select

from pathal.api.access import Admin, Db, ServerAdmin
from pathal.api.paging import Window, sends
from pathal.core.schemas import Page
from pathal.platform.columns import now
from pathal.platform.jobs.schemas import WorkerView
from pathal.platform.jobs.service import live_workers, workers_alive
from pathal.platform.models.jobs import Job, JobState
from pathal.study.models.labelling import EntryState, Purpose, QueueEntry

probes = APIRouter(tags=["operations"])
router = APIRouter(tags=["operations"])


@probes.get("/healthz")
async def health() -> dict[str, str]:
    """The process is running."""
    return {"status": "ok"}


@probes.get("/readyz")
def readiness(session: Db) -> dict[str, str]:
    """The database answers, so readers can work. They need no broker and no worker."""
    session.execute(select(1))
    return {"status": "ok"}


@router.get("/projects/{name}/workers")
def list_workers(session: Db, _: Admin, window: Window) -> Page[WorkerView]:
    """Those that are alive, with the device that each uses. All projects share them."""
    return window.of([WorkerView.model_validate(each) for each in workers_alive(session)])


@router.get("/metrics", **sends("text/plain"))
def get_metrics(session: Db, request: Request, _: ServerAdmin) -> Response:
    """For Prometheus, which can send an API token."""
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(request.app.state.request_seconds)

    def gauge(name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"pathal_{name}", text, labels, registry=registry)

    gauge("live_workers", "Workers with a recent heartbeat.").set(live_workers(session))
    jobs = gauge("jobs", "Jobs by state.", "state")
    for state in JobState:
        jobs.labels(state).set(
            session.scalars(select(func.count()).where(Job.state == state)).one()
        )
    oldest = session.scalar(select(func.min(Job.created_at)).where(Job.state == JobState.QUEUED))
    waited = (now() - oldest).total_seconds() if oldest else 0
    gauge("oldest_queued_job_seconds", "The age of the oldest job that waits.").set(waited)
    queued = gauge("queued_slides", "Open queue entries by purpose.", "purpose")
    still_open = select(func.count()).where(QueueEntry.state == EntryState.OPEN)
    for purpose in Purpose:
        count = session.scalars(still_open.where(QueueEntry.purpose == purpose)).one()
        queued.labels(purpose).set(count)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
