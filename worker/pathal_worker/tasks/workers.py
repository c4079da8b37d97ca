"""The two ways in which a worker hears of jobs: from Celery, or by looking at the job table."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import OperationalError

from pathal.platform import stopping
from pathal.platform.columns import now
from pathal.platform.database import Database, Session
from pathal.platform.jobs import broker
from pathal.platform.jobs.attempt import next_job, worker_name
from pathal.platform.jobs.periodic import every
from pathal.platform.jobs.service import forget_worker, sweep
from pathal.platform.models.jobs import Worker
from pathal_worker.tasks.registry import do_job, warm_up

_POLL_SECONDS = 0.2

logger = logging.getLogger(__name__)


def work(database: Database) -> None:
    """Until interrupted."""
    worker = Worker(name=worker_name(), on_gpu=None, reason=None, has_unusable_gpu=False)
    with _known_to_be_alive(database, worker) as report:
        warm_up()
        from pathal_worker.gpu import CHOICE  # Only now, because it loads torch.

        worker.on_gpu, worker.reason = CHOICE.on_gpu, CHOICE.reason
        worker.has_unusable_gpu = CHOICE.is_fault
        report()
        stopping.check()
        if database.settings.broker_url:
            _consume(database, database.settings.broker_url, on_gpu=CHOICE.on_gpu)
        else:
            _poll(database)


@contextmanager
def _known_to_be_alive(database: Database, worker: Worker) -> Iterator[Callable[[], None]]:
    """Gives a function that stores what is known of the worker at once."""

    def upkeep(session: Session) -> None:
        # First, so that the sweep never holds a project's lock while it waits for this row.
        worker.seen_at = now()
        session.merge(worker)
        session.flush()
        sweep(session)

    def report() -> None:
        with database.transaction() as session:
            upkeep(session)

    report()
    try:
        with every(database.settings.heartbeat_seconds, database, upkeep):
            yield report
    finally:
        with suppress(OperationalError), database.transaction() as session:
            forget_worker(session, worker_name())


def _consume(database: Database, broker_url: str, *, on_gpu: bool) -> None:
    from celery.exceptions import WorkerShutdown
    from celery.signals import worker_ready

    def stop_on_signals(**_: object) -> None:
        # Celery's own handlers wait for the job, so whoever is stopping the worker kills it.
        stopping.on_signals(WorkerShutdown(0))  # Celery lets this one through.

    worker_ready.connect(stop_on_signals, weak=False)
    app = broker.celery_app(broker_url)

    def run_job(job_id: int) -> None:
        with stopping.insisted_on():
            do_job(database, job_id)

    app.task(name=broker.TASK_NAME, shared=False)(run_job)
    queues = [broker.QUEUE, broker.GPU_QUEUE] if on_gpu else [broker.QUEUE]
    # The solo pool, because CUDA fails after a fork. More workers are more processes.
    app.worker_main(
        ["--quiet", "worker", "--pool=solo", "--concurrency=1", "--loglevel=warning"]
        + ["--queues", ",".join(queues)]
        + [f"--without-{chatter}" for chatter in ("gossip", "mingle", "heartbeat")]
    )


def _poll(database: Database) -> None:
    while True:
        try:
            with stopping.insisted_on():
                if do_next_job(database):
                    continue
        except OperationalError as error:
            logger.warning("The database failed, and will be tried again: %s", error.orig)
        time.sleep(_POLL_SECONDS)


def do_next_job(database: Database) -> bool:
    """Whether there was one."""
    with database.transaction() as session:
        job_id = next_job(session)
    if job_id is not None:
        do_job(database, job_id)
    return job_id is not None
