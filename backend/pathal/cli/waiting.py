"""Waiting for jobs, and doing them here if no worker is running."""

import time
from collections.abc import Callable, Sequence

from sqlalchemy import Row, select

from pathal.database import Database, Session
from pathal.errors import PathalError
from pathal.jobs import service as jobs
from pathal.jobs.models import UNFINISHED, Job, JobState
from pathal.jobs.periodic import every
from pathal_worker.tasks.registry import do_job

Progress = Callable[[str, float], None]

_POLL_SECONDS = 0.25


def wait_for(
    database: Database, job_ids: Sequence[int], progress: Progress, *, here: bool = False
) -> None:
    """Raise the cause if one fails. With `here`, do not wait for a worker that may be busy."""
    if not job_ids:
        return
    # A range, because an import can have more jobs than a query can have parameters.
    watched = select(Job.id, Job.state, Job.stage, Job.progress, Job.error).where(
        Job.id.between(min(job_ids), max(job_ids))
    )
    wanted = set(job_ids)

    def look(session: Session) -> list[Row[int, JobState, str, float, str | None]]:
        return [job for job in session.execute(watched.order_by(Job.id)) if job.id in wanted]

    def show(session: Session) -> None:
        found = look(session)
        stage = next((stage for _, state, stage, *_ in found if state == JobState.RUNNING), "")
        if stage:
            progress(stage, sum(done for *_, done, _ in found) / len(found))

    with every(_POLL_SECONDS, database, show):
        while True:
            with database.transaction() as session:
                jobs.sweep(session)
                found = look(session)
                alone = here or not jobs.live_workers(session)
            for _, state, _, _, error in found:
                if state in (JobState.FAILED, JobState.CANCELLED):
                    raise PathalError(error or "An admin has cancelled the job.")
            if not any(state in UNFINISHED for _, state, *_ in found):
                return
            waiting = [job_id for job_id, state, *_ in found if state == JobState.QUEUED]
            if alone and waiting:
                do_job(database, waiting[0])
            else:
                time.sleep(_POLL_SECONDS)
