"""The worker process that a server runs when there is no broker."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import OperationalError

from pathal.database import Database, Session
from pathal.jobs.attempt import worker_name
from pathal.jobs.models import Job
from pathal.jobs.periodic import every
from pathal.jobs.service import forget_worker, take_back

_CHECK_SECONDS = 1
_PATIENCE_SECONDS = 5

logger = logging.getLogger(__name__)


@contextmanager
def embedded_worker(database: Database) -> Iterator[None]:
    """Keep one worker alive for the length of the block."""
    process = _start()

    def recover(session: Session) -> None:
        name = worker_name(process.pid)
        forget_worker(session, name)
        cause = f"its worker ended with status {process.returncode}, perhaps for lack of memory."
        take_back(session, Job.worker == name, cause)

    def restart_if_dead(session: Session) -> None:
        nonlocal process
        if process.poll() is not None:
            logger.warning("The worker ended with status %d. Starting another.", process.returncode)
            recover(session)
            session.commit()
            process = _start()

    try:
        with every(_CHECK_SECONDS, database, restart_if_dead):
            yield
    finally:
        try:
            process.communicate(timeout=_PATIENCE_SECONDS)  # Closes the pipe, which it watches.
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        with suppress(OperationalError), database.transaction() as session:  # Else the sweep will.
            recover(session)


def _start() -> subprocess.Popen[bytes]:
    # A group of its own, so that Ctrl-C stops the server first and the server stops it.
    command = [sys.executable, "-P", "-m", "pathal", "worker", "--embedded"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0)
