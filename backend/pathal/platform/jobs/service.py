from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, delete, event, select

from pathal.core.errors import ConflictError, NotFoundError
from pathal.core.settings import Settings
from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.jobs import broker
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import DELETING, UNFINISHED, Job, JobKind, JobState, Worker
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock, lock_even_if_archived, refuse_archived

MAX_ATTEMPTS = 3
_MISSED_HEARTBEATS = 12
_RESENT_AT_ONCE = 20
_DOUBLE_CLICK = timedelta(seconds=2)
_RETRY = timedelta(hours=1)
_COMMAND_STOPPED = "The command that was doing it was stopped."
_OVERTAKEN = "A later import of this folder has been done, and this one could undo it."


def enqueue(
    session: Session,
    actor: User | None,
    project: Project,
    kind: JobKind,
    *payloads: dict[str, Any],
    needs_gpu: bool = False,
) -> list[Job]:
    """An import or prediction that repeats the last one, as a double click does, is that one."""
    if kind not in DELETING:
        refuse_archived(project)
    if actor and kind in (JobKind.IMPORT, JobKind.PREDICT):
        lock(session, project)
        if same := [
            job for job in unfinished(session, project, kind)[-1:] if _repeats(job, *payloads)
        ]:
            return same
    priority = 9 if kind == JobKind.ENCODE else 0
    jobs = [
        Job(
            project=project,
            user=actor,
            kind=kind,
            payload=payload,
            priority=priority,
            needs_gpu=needs_gpu,
        )
        for payload in payloads
    ]
    session.add_all(jobs)
    session.flush()
    _announce(session, jobs)
    return jobs


def _repeats(job: Job, payload: dict[str, Any]) -> bool:
    """Not one that has been running for a while, since its files may have changed meanwhile."""
    is_fresh = job.state == JobState.QUEUED or now() - job.created_at < _DOUBLE_CLICK
    return is_fresh and job.payload == payload


def get_job(session: Session, project: Project, job_id: int) -> Job:
    job = session.get(Job, job_id)
    if job is None or job.project_id != project.id:
        raise NotFoundError(f"The project has no job {job_id}.")
    return job


def unfinished(session: Session, project: Project, kind: JobKind | None = None) -> Sequence[Job]:
    query = select(Job).where(Job.project == project, Job.state.in_(UNFINISHED)).order_by(Job.id)
    return session.scalars(query.where(Job.kind == kind) if kind else query).all()


def cancel(session: Session, actor: User | None, job: Job) -> None:
    if job.kind in DELETING:
        raise ConflictError("Deleting files cannot be cancelled.")
    if not cancel_all(session, actor, [job]):
        raise ConflictError(f"It cannot be cancelled: its state is {job.state}.")


def cancel_all(session: Session, actor: User | None, jobs: Sequence[Job]) -> list[Job]:
    """Of one project's jobs, those that could be cancelled.

    A worker that has one can no longer publish, and stops at its next heartbeat.
    """
    if not jobs:
        return []
    project, wanted = jobs[0].project, {job.id for job in jobs}
    lock_even_if_archived(session, project)
    current = select(Job).where(Job.project == project, Job.state.in_(UNFINISHED)).order_by(Job.id)
    cancellable = session.scalars(current.where(Job.kind.not_in(DELETING)).with_for_update())
    cancelled = [job for job in cancellable if job.id in wanted]
    for job in cancelled:
        finish(job, JobState.CANCELLED)
    # An event for each kind, because encoding comes in thousands of chunks.
    for job in {job.kind: job for job in cancelled}.values():
        audit_log.record(session, actor, f"{job.kind}.cancelled", project, job.id)
    return cancelled


def cancel_overtaken(session: Session, done: Job) -> None:
    if done.kind == JobKind.IMPORT:
        for job in unfinished(session, done.project, JobKind.IMPORT):
            if _overtakes(done, job):
                finish(job, JobState.CANCELLED, _OVERTAKEN)


def _overtakes(later: Job, earlier: Job) -> bool:
    """Of two imports of the same slides, the one that was asked for last has the last word."""
    if later.id <= earlier.id or later.dry_run or later.payload["relink"] or earlier.dry_run:
        return False
    one, other = (Path(job.payload["folder"]) for job in (later, earlier))
    return one.is_relative_to(other) or other.is_relative_to(one)


def retry(session: Session, actor: User | None, job: Job) -> None:
    lock(session, job.project)
    if job.state not in (JobState.FAILED, JobState.CANCELLED):
        raise ConflictError(f"It cannot be tried again: its state is {job.state}.")
    if job.kind == JobKind.IMPORT:
        done = select(Job).filter_by(project=job.project, kind=job.kind, state=JobState.DONE)
        if any(_overtakes(later, job) for later in session.scalars(done.where(Job.id > job.id))):
            raise ConflictError(f"{_OVERTAKEN} Start a new import instead.")
    _start_afresh(session, job)
    audit_log.record(session, actor, f"{job.kind}.retried", job.project, job.id)


def _start_afresh(session: Session, job: Job) -> None:
    job.attempts, job.error, job.finished_at = 0, None, None
    requeue(session, job)


def finish(job: Job, state: JobState, error: str | None = None) -> None:
    job.state, job.error, job.claim, job.finished_at = state, error, None, now()
    if state == JobState.DONE:
        job.stage, job.progress = "", 1


def requeue(session: Session, job: Job) -> None:
    job.state, job.claim, job.stage, job.progress = JobState.QUEUED, None, "", 0
    _announce(session, [job])


def hand_back(session: Session, job: Job) -> None:
    """Its worker has been told to stop."""
    if job.ends_with_its_worker:
        finish(job, JobState.CANCELLED, _COMMAND_STOPPED)
        audit_log.record(session, None, f"{job.kind}.cancelled", job.project, job.id)
    else:
        requeue(session, job)


def attempt_failed(session: Session, job: Job, cause: str) -> None:
    if job.attempts < MAX_ATTEMPTS:
        requeue(session, job)
    else:
        finish(job, JobState.FAILED, f"It failed {job.attempts} times. The last cause: {cause}")


def take_back(session: Session, abandoned: ColumnElement[bool], cause: str) -> None:
    """Give running jobs whose worker is gone another attempt."""
    running = select(Job).where(Job.state == JobState.RUNNING, abandoned)
    for job in session.scalars(running).all():
        claim = job.claim
        lock_even_if_archived(session, job.project)
        session.refresh(job, with_for_update=True)
        if job.claim != claim:
            continue
        if job.ends_with_its_worker:
            hand_back(session, job)
        else:
            attempt_failed(session, job, cause)


def sweep(session: Session) -> None:
    """Recover from dead workers and lost messages."""
    silence = _silent_since(session.settings)
    take_back(
        session,
        Job.heartbeat_at < silence,
        "its worker stopped answering, perhaps for lack of memory.",
    )
    # A deleted project has no page on which an admin could try its clean-up again.
    failed = select(Job).filter_by(state=JobState.FAILED).where(Job.finished_at < now() - _RETRY)
    for job in session.scalars(failed.join(Project).where(Project.deleted_at.is_not(None))).all():
        _start_afresh(session, job)
    if session.settings.broker_url:
        # Only the head of the queue, or a long import would flood the broker with copies.
        queued = select(Job).where(Job.state == JobState.QUEUED).order_by(Job.priority, Job.id)
        head = session.scalars(queued.limit(_RESENT_AT_ONCE))
        _announce(session, [job for job in head if job.sent_at < silence])


def workers_alive(session: Session) -> Sequence[Worker]:
    alive = select(Worker).where(Worker.seen_at >= _silent_since(session.settings))
    return session.scalars(alive.order_by(Worker.name)).all()


def live_workers(session: Session) -> int:
    return len(workers_alive(session))


def forget_worker(session: Session, name: str) -> None:
    gone = Worker.seen_at < _silent_since(session.settings)
    session.execute(delete(Worker).where((Worker.name == name) | gone))


def silent_seconds(settings: Settings) -> float:
    """After this long, a worker counts as dead."""
    return settings.heartbeat_seconds * _MISSED_HEARTBEATS


def _silent_since(settings: Settings) -> datetime:
    return now() - timedelta(seconds=silent_seconds(settings))


def _announce(session: Session, jobs: Sequence[Job]) -> None:
    """Tell the broker, but only after the commit: a worker must find the row."""
    url = session.settings.broker_url
    if url is None or not jobs:
        return
    for job in jobs:
        job.sent_at = now()
    messages = [broker.Message(job.id, job.priority, job.needs_gpu) for job in jobs]
    event.listen(session, "after_commit", lambda _: broker.send(url, messages), once=True)
