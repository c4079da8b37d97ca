"""Progress reports. A report may raise, which is how a job is cancelled."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # The stage, and the share of the whole that is done.


def no_progress(stage: str, share: float) -> None:
    pass


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Report a step's own 0 to 1 as the stretch from `start` to `end` of the whole."""
    return lambda stage, share: progress(stage, start + share * (end - start))
