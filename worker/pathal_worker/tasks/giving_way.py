"""One slide can take minutes to encode, and people wait for a round or for an import's report."""

import time

from sqlalchemy import select

from pathal.core.progress import Progress
from pathal.platform.jobs.attempt import Attempt
from pathal.platform.models.jobs import COMMAND, Job, JobKind, JobState
from pathal_worker.tasks.registry import do_job

URGENT = (JobKind.ROUND, JobKind.IMPORT)
LOOK_EVERY_SECONDS = 1


def giving_way(attempt: Attempt) -> Progress:
    """The attempt's progress. At a report it does any urgent job, and then goes on where it was."""
    with attempt.looking() as (_, job):
        # A command does only its own, and Ctrl-C would cancel the other job too.
        if (job.worker or "").startswith(COMMAND):
            return attempt.progress
    waiting = select(Job.id).where(Job.state == JobState.QUEUED, Job.kind.in_(URGENT))
    next_look = time.monotonic()

    def report(stage: str, share: float) -> None:
        nonlocal next_look
        attempt.progress(stage, share)
        if time.monotonic() < next_look:
            return
        with attempt.database.transaction() as session:
            job_ids = session.scalars(waiting.order_by(Job.id)).all()
        for job_id in job_ids:
            do_job(attempt.database, job_id)
        next_look = time.monotonic() + LOOK_EVERY_SECONDS

    return report
