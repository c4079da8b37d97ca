"""Waiting for jobs, and doing them here if no worker is running."""

import time
from collections.abc import Sequence

from sqlalchemy import select

from pathal.database import Database, Session
from pathal.errors import PathalError
from pathal.jobs import service as jobs
from pathal.jobs.models import Job, JobState
from pathal.jobs.periodic import every
from pathal.progress import Progress, part_of
from pathal_worker.tasks.registry import do_job

_POLL_SECONDS = 0.25


def wait_for(
    database: Database, job_ids: Sequence[int], progress: Progress, *, here: bool = False
) -> None:
    """Raise the cause if one fails. With `here`, do not wait for a worker that may be busy."""
    for done, job_id in enumerate(sorted(job_ids)):
        own = part_of(progress, done / len(job_ids), (done + 1) / len(job_ids))
        _wait_for_one(database, job_id, own, here=here)


def _wait_for_one(database: Database, job_id: int, progress: Progress, *, here: bool) -> None:
    watched = select(Job.state, Job.stage, Job.progress, Job.error).where(Job.id == job_id)

    def show(session: Session) -> None:
        job = session.execute(watched).one()
        if job.state == JobState.RUNNING and job.stage:
            progress(job.stage, job.progress)

    with every(_POLL_SECONDS, database, show):
        while True:
            with database.transaction() as session:
                job = session.execute(watched).one()
                if job.state == JobState.DONE:
                    return
                jobs.sweep(session)
                alone = here or not jobs.live_workers(session)
            if job.state in (JobState.FAILED, JobState.CANCELLED):
                raise PathalError(job.error or "An admin has cancelled the job.")
            if alone and job.state == JobState.QUEUED:
                do_job(database, job_id)
            else:
                time.sleep(_POLL_SECONDS)
