"""A signal stops a process with an exception, so that jobs are handed back and children stopped.

It can land in a library that swallows it, or fails while clearing up. So the stop is remembered.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_received: list[BaseException] = []


def on_signals(stop: BaseException) -> None:
    def receive(*_: object) -> None:
        _received.append(stop)
        raise stop

    for number in (signal.SIGTERM, signal.SIGINT):
        if signal.getsignal(number) != signal.SIG_IGN:  # As a shell has it for background jobs.
            signal.signal(number, receive)


def check() -> None:
    if _received:
        raise _received[0]


@contextmanager
def insisted_on() -> Iterator[None]:
    """After a signal, the block ends with the stop, whatever it made of it."""
    try:
        yield
    finally:
        check()
