"""What is kept of a replay, round by round, on disk so that a simulation can resume."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from pathal.core import positions
from pathal.core.files import write_whole
from pathal.core.round_settings import Decision
from pathal_worker import learning


class Snapshot(BaseModel):
    """A round's evidence, reduced to what the report draws."""

    map_points: list[tuple[float, float, int]] = []
    """A sample of the training set: x, y and the true class."""
    grade_concentration: float | None = None
    loss_bands: list[list[float]] = []
    """The mean O2U trace of the labelled slides in each band of rank, highest band first."""
    entropy_bands: list[list[float]] = []


class Step(BaseModel):
    """One round: the test score of the model that it trained, and what it then decided."""

    readings: int
    patients_covered: float
    confusion: list[list[int]] | None
    """None in the first round, which has no labels yet and only picks a batch."""
    decided: dict[Decision, list[tuple[int, int]]]
    """Each slide's row, and the class that the model gave it (-1 without a model)."""
    snapshot: Snapshot = Snapshot()
    seconds: float


class StoredStep:
    """A round's file, named by everything that decides the round."""

    def __init__(self, folder: Path, *parts: object) -> None:
        self.key = hashlib.sha256(repr((_code_version(), parts)).encode()).hexdigest()
        self.path = folder / f"{self.key}.json"
        self.checkpoint = self.path.with_suffix(".checkpoint")

    def load(self) -> Step | None:
        with suppress(OSError, ValidationError):
            return Step.model_validate_json(self.path.read_bytes())
        return None

    def save(self, step: Step) -> None:
        write_whole(self.path, step.model_dump_json().encode())
        self.checkpoint.unlink(missing_ok=True)


@cache
def _code_version() -> str:
    """A curve made by other learning code must never pass for this code's."""
    sources = sorted(Path(learning.__file__).parent.rglob("*.py"))
    sources += [Path(__file__).with_name(name) for name in ("records.py", "replay.py")]
    sources.append(Path(positions.__file__))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
