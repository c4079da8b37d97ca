"""Python's collector, whose usual pace takes a third of the time that a process needs to start."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
