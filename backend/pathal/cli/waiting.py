"""A command's jobs: waiting for them, doing them if no worker is running, and cancelling them."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import typer
from sqlalchemy import event, select

from pathal.cli.output import progress_bar
from pathal.core.errors import PathalError
from pathal.core.progress import Progress, part_of
from pathal.platform.database import Database, Session
from pathal.platform.jobs import service as jobs
from pathal.platform.jobs.attempt import claim, command_name, run_job
from pathal.platform.jobs.periodic import every
from pathal.platform.models.jobs import DELETING, UNFINISHED, Job, JobState
from pathal.platform.models.projects import Project
from pathal.platform.projects import get_project
from pathal_worker.tasks.registry import dispatch

_POLL_SECONDS = 0.25


@contextmanager
def awaiting_jobs(name: str) -> Iterator[tuple[Session, Project, list[Job]]]:
    """A transaction in this project. After it, the jobs that were put in the list are awaited."""
    database, awaited = Database.open(), list[Job]()
    with owning_jobs(database), progress_bar() as progress:
        with database.transaction() as session:
            yield session, get_project(session, name), awaited
            job_ids = [job.id for job in awaited]
        wait_for(database, job_ids, progress)


@contextmanager
def owning_jobs(database: Database) -> Iterator[None]:
    """Ctrl-C cancels every job that this process has queued in the block."""
    started: list[int] = []

    def note(_mapper: object, _connection: object, job: Job) -> None:
        started.append(job.id)

    with database.transaction() as session:
        jobs.sweep(session)  # With no server running, nothing else clears up after a dead command.
    event.listen(Job, "after_insert", note)
    try:
        yield
    except KeyboardInterrupt:
        if started:
            _cancel(database, set(started))
        raise
    finally:
        event.remove(Job, "after_insert", note)


def _cancel(database: Database, job_ids: set[int]) -> None:
    with database.transaction() as session:
        recent = select(Job).where(Job.id >= min(job_ids), Job.state.in_(UNFINISHED))
        left = [job for job in session.scalars(recent) if job.id in job_ids]
        deleting = any(job.kind in DELETING for job in left)
        jobs.cancel_all(session, None, left)
    typer.echo(
        "Deleting files cannot be cancelled. `pathal serve` or `pathal worker` will finish it."
        if deleting
        else "Cancelled. What was already done is kept.",
        err=True,
    )


def run_here(database: Database, start: Callable[[Session], Job], progress: Progress) -> Job:
    """Do the job that `start` queues, without waiting for a worker that may be busy.

    It is claimed in the same transaction, so no worker ever finds it waiting. Returns it, done.
    """
    with database.transaction() as session:
        job = start(session)
        attempt = claim(database, session, job.id, command_name())
    assert attempt is not None
    with _showing(database, job.id, progress):
        if failure := attempt.run(dispatch):
            raise failure  # With its hint, which the job's row does not keep.
        _finish(database, job.id, here=True)
    with database.transaction() as session:
        return session.get_one(Job, job.id)


def wait_for(database: Database, job_ids: Sequence[int], progress: Progress) -> None:
    """Raise the cause if one fails."""
    for done, job_id in enumerate(sorted(job_ids)):
        own = part_of(progress, done / len(job_ids), (done + 1) / len(job_ids))
        with _showing(database, job_id, own):
            _finish(database, job_id, here=False)


def _showing(database: Database, job_id: int, progress: Progress) -> AbstractContextManager[None]:
    def show(session: Session) -> None:
        job = session.execute(
            select(Job.state, Job.stage, Job.progress, Job.needs_gpu).where(Job.id == job_id)
        ).one()
        if job.state == JobState.RUNNING and job.stage:
            progress(job.stage, job.progress)
        elif job.state == JobState.QUEUED and job.needs_gpu:
            progress("Waiting for a worker with a GPU", 0)

    return every(_POLL_SECONDS, database, show)


def _finish(database: Database, job_id: int, *, here: bool) -> None:
    while True:
        with database.transaction() as session:
            job = session.execute(
                select(Job.state, Job.error, Job.needs_gpu).where(Job.id == job_id)
            ).one()
            if job.state == JobState.DONE:
                return
            jobs.sweep(session)
            alone = here or not jobs.live_workers(session)
        if job.state in (JobState.FAILED, JobState.CANCELLED):
            raise PathalError(job.error or "Someone has cancelled the job.")
        if alone and job.state == JobState.QUEUED and not job.needs_gpu:
            if failure := run_job(database, job_id, dispatch, command_name()):
                raise failure
        else:
            time.sleep(_POLL_SECONDS)
