"""One try at one job. Celery, the embedded worker and the command line all come through here."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, exists, select, update

from pathal.core.errors import PathalError
from pathal.platform import stopping
from pathal.platform.columns import now
from pathal.platform.database import Database, Session
from pathal.platform.jobs import service
from pathal.platform.jobs.periodic import every
from pathal.platform.models.jobs import COMMAND, Job, JobKind, JobState, Worker
from pathal.platform.projects import lock_even_if_archived

logger = logging.getLogger(__name__)


Bulk = Callable[[Session], None]


class ClaimLostError(Exception):
    """The job was cancelled, or given to another worker."""


def worker_name(pid: int | None = None) -> str:
    return f"{socket.gethostname()}:{pid or os.getpid()}"


def command_name() -> str:
    """For a command that does a job itself."""
    return f"{COMMAND}{worker_name()}"


class Attempt:
    def __init__(self, database: Database, job_id: int, kind: JobKind, claim: UUID) -> None:
        self.database = database
        self.job_id = job_id
        self.kind = kind
        self.claim = claim
        self._stage = ""
        self._done = 0.0
        self._lost = False

    def progress(self, stage: str, done: float) -> None:
        """Cheap enough for inner loops: the heartbeat does the writing."""
        stopping.check()
        if self._lost:
            raise ClaimLostError
        self._stage, self._done = stage, float(done)

    @contextmanager
    def looking(self) -> Iterator[tuple[Session, Job]]:
        with self.database.transaction() as session:
            if (job := session.get(Job, self.job_id)) is None:  # Its project has been deleted.
                raise ClaimLostError
            yield session, job

    @contextmanager
    def publishing(self, bulk: Bulk | None = None) -> Iterator[tuple[Session, Job]]:
        """The transaction in which the results appear and the job is done, or neither."""
        with self.writing(bulk) as (session, job):
            service.finish(job, JobState.DONE)
            service.cancel_overtaken(session, job)
            yield session, job

    @contextmanager
    def writing(self, bulk: Bulk | None = None) -> Iterator[tuple[Session, Job]]:
        """Holds the project's lock, and refuses an attempt that has lost its claim.

        `bulk` writes what needs no lock, in the same transaction but before readers must wait.
        """
        with self.looking() as (session, job):
            if bulk:
                bulk(session)
            lock_even_if_archived(session, job.project)
            claimed = select(Job).filter_by(id=self.job_id, claim=self.claim).with_for_update()
            if session.scalar(claimed) is None:
                raise ClaimLostError
            yield session, job

    def _beat(self, session: Session) -> None:
        beat = (
            update(Job)
            .where(Job.id == self.job_id, Job.claim == self.claim)
            .values(heartbeat_at=now(), stage=self._stage, progress=self._done)
        )
        self._lost = session.scalar(beat.returning(Job.id)) is None

    def run(self, body: "Body") -> PathalError | None:
        """Returns the error with which the job failed, if it was one that explains itself."""
        logger.info("job started", extra={"job": self.job_id, "kind": self.kind})
        # More often than liveness needs, because progress travels with it.
        interval = self.database.settings.heartbeat_seconds / 10
        with suppress(ClaimLostError):
            try:
                with stopping.insisted_on(), every(interval, self.database, self._beat):
                    body(self)
            except ClaimLostError:
                raise
            except PathalError as error:
                with self.writing() as (_, job):
                    service.finish(job, JobState.FAILED, str(error))
                return error
            except Exception as error:
                logger.exception("Job %d failed", self.job_id)
                with self.writing() as (session, job):
                    service.attempt_failed(session, job, f"{type(error).__name__}: {error}")
            except (KeyboardInterrupt, SystemExit):
                # Being stopped is not the job's fault, so it costs no attempt.
                with suppress(ClaimLostError), self.writing() as (session, job):
                    job.attempts -= 1
                    service.hand_back(session, job)
                raise
        return None


Body = Callable[[Attempt], None]


def _waiting_for(worker: str) -> ColumnElement[bool]:
    has_gpu = exists().where(Worker.name == worker, Worker.on_gpu.is_(True))
    return (Job.state == JobState.QUEUED) & (~Job.needs_gpu | has_gpu)


def next_job(session: Session) -> int | None:
    queued = select(Job.id).where(_waiting_for(worker_name()))
    return session.scalar(queued.order_by(Job.priority, Job.id).limit(1))


def claim(database: Database, session: Session, job_id: int, worker: str) -> Attempt | None:
    """None unless the job is waiting for such a worker, so a repeated message is harmless."""
    token = uuid4()
    take = (
        update(Job)
        .where(Job.id == job_id, _waiting_for(worker))
        .values(state=JobState.RUNNING, claim=token, worker=worker)
        .values(attempts=Job.attempts + 1, started_at=now(), heartbeat_at=now())
    )
    kind = session.scalar(take.returning(Job.kind))
    return None if kind is None else Attempt(database, job_id, kind, token)


def run_job(
    database: Database, job_id: int, body: Body, worker: str | None = None
) -> PathalError | None:
    with database.transaction() as session:
        attempt = claim(database, session, job_id, worker or worker_name())
    return attempt.run(body) if attempt else None
