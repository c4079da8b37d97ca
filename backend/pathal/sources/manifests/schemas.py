"""What the cohort reader is told, and what it answers."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, field_validator

from pathal.core.errors import PathalError
from pathal.core.labels import Label, LabelScheme
from pathal.sources.manifests.columns import HEADINGS

Split = Literal["train", "test"]


class CohortOptions(BaseModel, frozen=True, extra="forbid"):
    columns: dict[str, str] = {}
    """The manifest's own heading for a column, as in {"label": "Dx"}. An empty one ignores it."""
    labels_from_folders: bool = False
    patient_pattern: str | None = None
    """A regular expression. Its first group, else its whole match, is the patient."""
    sheet: str | None = None
    encoding: str | None = None

    @field_validator("columns")
    @classmethod
    def _check_columns(cls, columns: dict[str, str]) -> dict[str, str]:
        if unknown := sorted(columns.keys() - HEADINGS.keys()):
            raise PathalError(
                f"'{unknown[0]}' is not a manifest column. Map one of: {', '.join(HEADINGS)}."
            )
        return columns

    @field_validator("patient_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise PathalError(
                f"The patient pattern is not a regular expression ({error}). "
                "For names such as P017_core2.svs, write ^([^_]+)_"
            ) from error
        return pattern or None


@dataclass(frozen=True)
class Problem:
    message: str
    file: str | None = None
    row: int | None = None
    patient: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        place = ", ".join(filter(None, [f"row {self.row}" if self.row else None, self.file]))
        return f"{place}: {self.message}" if place else self.message


@dataclass(frozen=True)
class Entry:
    """One slide. `path` is resolved, so a caller can tell when a row leads out of the folder."""

    path: Path
    file: str
    row: int | None = None
    label: Label | None = None
    patient: str | None = None
    site: str | None = None
    scanner: str | None = None
    fold: str | None = None
    mpp: float | None = None
    split: Split | None = None

    def problem(self, message: str) -> Problem:
        return Problem(message, self.file, self.row, self.patient)


@dataclass(frozen=True)
class Cohort:
    scheme: LabelScheme | None
    entries: list[Entry]
    problems: list[Problem]
    notes: list[str] = field(default_factory=list)
    """What the reader assumed, for the user to check."""
    columns: frozenset[str] = frozenset()
    """Those that were given. An empty cell in one says something; a missing column does not."""
