"""What the cohort reader is told, and what it answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, Field, ValidationInfo, field_validator

from pathal.core.errors import PathalError
from pathal.core.labels import Label, LabelScheme
from pathal.sources.manifests.columns import Titles

if TYPE_CHECKING:
    from pathal.sources.manifests.features import FeatureSource

Split = Literal["train", "test"]

_PATTERNS = {
    "patient_pattern": ("The patient pattern", "For names such as P017_core2.svs, write ^([^_]+)_"),
    "feature_columns": ("The features' pattern", "For headings that begin with Area, write ^area"),
}


class CohortOptions(BaseModel, frozen=True, extra="forbid"):
    columns: dict[str, str] = {}
    """The manifest's own heading for a column, as in {"label": "Dx"}. An empty one ignores it."""
    ignore: list[str] = Field(default=[], max_length=10_000)
    """Headings of columns that are neither read nor kept."""
    keep: list[str] = Field(default=[], max_length=10_000)
    """Headings of columns that are only kept, even if they are usual ones."""
    feature_columns: str | None = None
    """A regular expression that the headings of a table's features must contain."""
    labels_from_folders: bool = False
    patient_pattern: str | None = None
    """A regular expression. Its first group, else its whole match, is the patient."""
    sheet: str | None = None
    encoding: str | None = None

    @field_validator("patient_pattern", "feature_columns")
    @classmethod
    def _check_pattern(cls, pattern: str | None, info: ValidationInfo) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            name, example = _PATTERNS[str(info.field_name)]
            raise PathalError(f"{name} is not a regular expression ({error}). {example}") from error
        return pattern or None


@dataclass(frozen=True)
class Setting:
    """What a project, or a model, brings to the reading of a cohort."""

    questions: Titles = field(default_factory=dict)
    feature_columns: Sequence[str] = ()  # Taken again from a table that has them all.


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
    case: str | None = None
    stain: str | None = None
    companion: bool | None = None  # None: its stain decides.
    answers: tuple[tuple[str, str], ...] = ()  # A further question's key, and the cell's text.
    kept: Mapping[str, str] = field(default_factory=dict, compare=False)  # Other columns' cells.
    patient_is_assumed: bool = False  # It must not replace one that was stated earlier.
    has_image: bool = True  # Otherwise `file` is its features' name, and nothing lies at `path`.
    features: str | None = None  # Its name among the stored ones.
    features_problem: str | None = None  # Why it has none there.

    def assuming(self, patient: str | None = None, site: str | None = None) -> Self:
        return replace(
            self,
            patient=self.patient or patient,
            site=self.site or site,
            patient_is_assumed=patient is not None,
        )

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
    other_headings: Sequence[str] = ()
    ignored_headings: Sequence[str] = ()
    features: "FeatureSource | None" = None
    suggested_pattern: str | None = None
