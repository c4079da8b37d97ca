"""Upkeep in a background thread."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError

from pathal.platform.database import Database, Session

logger = logging.getLogger(__name__)


@contextmanager
def every(seconds: float, database: Database, upkeep: Callable[[Session], None]) -> Iterator[None]:
    """Call `upkeep` in a transaction of its own, at this interval, until the block ends."""
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(seconds):
            try:
                with database.transaction() as session:
                    upkeep(session)
            except DBAPIError as error:
                logger.warning("The database failed, and will be tried again: %s", error.orig)
            except Exception:  # Else the upkeep would end for good, and nobody would know.
                logger.exception("Upkeep failed, and will be tried again")

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
