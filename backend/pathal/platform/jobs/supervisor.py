"""The worker process that a server runs when there is no broker."""

import logging
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import OperationalError

from pathal.platform.database import Database, Session
from pathal.platform.jobs.attempt import worker_name
from pathal.platform.jobs.periodic import every
from pathal.platform.jobs.service import forget_worker, silent_seconds, take_back
from pathal.platform.models.jobs import Job

_CHECK_SECONDS = 1
_PATIENCE_SECONDS = 5
_MIN_SILENT_SECONDS = 20  # Loading torch can hold up all of a worker's threads for seconds.

logger = logging.getLogger(__name__)


class _Worker:
    """Its signs of life come through a socket, since a busy database can hold up heartbeats."""

    def __init__(self) -> None:
        self._line, its_end = socket.socketpair()
        self._line.setblocking(False)
        self._silent_checks = 0
        command = [sys.executable, "-P", "-m", "pathal", "worker", "--embedded"]
        with its_end:
            # A group of its own, so that Ctrl-C stops the server first and the server stops it.
            self._process = subprocess.Popen(command, stdin=its_end.fileno(), process_group=0)

    def fault(self, silent_limit: float) -> str | None:
        if self._process.poll() is not None:
            return f"ended with status {self._process.returncode}, perhaps for lack of memory."
        # Counted in checks and not by the clock, which goes on while the whole machine sleeps.
        self._silent_checks += 1
        with suppress(BlockingIOError):
            if self._line.recv(4096):
                self._silent_checks = 0
        return "froze." if self._silent_checks * _CHECK_SECONDS > silent_limit else None

    def stop(self, patience: float) -> None:
        self._line.close()  # Which it watches.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        self._process.kill()
        self._process.wait()

    def take_back_its_job(self, database: Database, fault: str) -> None:
        name = worker_name(self._process.pid)
        with suppress(OperationalError), database.transaction() as session:  # Else the sweep will.
            forget_worker(session, name)
            take_back(session, Job.worker == name, f"its worker {fault}")


@contextmanager
def embedded_worker(database: Database) -> Iterator[None]:
    """Keep one worker alive for the length of the block."""
    worker = _Worker()
    silent_limit = max(silent_seconds(database.settings), _MIN_SILENT_SECONDS)

    def replace_if_faulty(_: Session) -> None:
        nonlocal worker
        if fault := worker.fault(silent_limit):
            logger.warning("The worker %s Starting another.", fault)
            worker.stop(patience=0)
            worker.take_back_its_job(database, fault)
            worker = _Worker()

    try:
        with every(_CHECK_SECONDS, database, replace_if_faulty):
            yield
    finally:
        worker.stop(_PATIENCE_SECONDS)
        worker.take_back_its_job(database, "did not stop when it was asked to.")
