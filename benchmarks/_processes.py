"""The time and memory of a process together with all of its children."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

_SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Time:
    seconds: float
    cpu_seconds: float  # The one to compare on a busy machine.


def timed(work: Callable[[], object]) -> Time:
    started, cpu_started = time.perf_counter(), _cpu_seconds()
    work()
    return Time(time.perf_counter() - started, _cpu_seconds() - cpu_started)


def peak_gb(command: Sequence[str], environment: dict[str, str]) -> float:
    """The highest sum of resident memory, in which a shared library counts for each process."""
    process, peak = psutil.Popen(command, env=environment, stdout=2), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            # Until a new child has started its own program, it shows its parent's memory.
            own = [each for each in _family(process)[1:] if each.cmdline() != process.cmdline()]
            peak = max(peak, sum(each.memory_info().rss for each in (process, *own)))
        time.sleep(_SAMPLE_SECONDS)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed.")
    return peak / 1e9


def _cpu_seconds() -> float:
    return float(sum(sum(each.cpu_times()[:4]) for each in _family(psutil.Process())))


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]
