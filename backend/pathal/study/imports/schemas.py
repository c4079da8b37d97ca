from typing import Literal
from uuid import UUID

from pydantic import Field

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.schemas import Input, Line, Output
from pathal.platform.jobs.schemas import JobRow
from pathal.sources.manifests.schemas import CohortOptions, Problem

Fact = Literal[
    "label", "answer", "patient", "case", "split", "site", "scanner", "stain", "companion", "role",
    "mpp", "column", "path", "features",
]  # fmt: skip


class ImportRequest(Input):
    folder: Line = Field(description="A folder on the server.")
    manifest: Line | None = Field(default=None, description="Absolute, or within the folder.")
    features: Line | None = Field(
        default=None, description="The lab's own features, used in place of an encoder."
    )
    marks: Line | None = Field(
        default=None, description="A folder with NAME.geojson or NAME.xml for some of the slides."
    )
    options: CohortOptions = Field(default_factory=CohortOptions)
    relink: bool = Field(default=False, description="Only look for slides that have moved here.")
    dry_run: bool = False


class ManifestRequest(Input):
    manifest: Line = Field(description="Its full path on the server.")
    features: Line | None = Field(default=None, description="It may be the same table.")
    options: CohortOptions = Field(default_factory=CohortOptions)


class Change(Output):
    """To a slide that the project had already. `label` and `answer` are the imported ones.

    `companion` is what is stated, and `role` what follows: `graded` or `companion`.
    """

    slide_id: UUID
    file: str
    field: Fact
    name: str | None = Field(default=None, description="An answer's question, or a kept column.")
    before: str | None
    after: str | None


class ImportReport(Output):
    """Counts cover the request's slides, whether or not the project had them already."""

    slides: int
    patients: int
    labels: int
    new: int
    relinked: int
    erased: int = Field(
        default=0, description="Of the project's slides, those that it gives to an erased patient."
    )
    marked: int = Field(default=0, description="Slides for which it has marks.")
    cases: int = 0
    companions: int = 0
    without_image: int = Field(default=0, description="Slides that have only features.")
    answers: dict[str, int] = Field(default={}, description="To further questions, by key.")
    suggested_pattern: str | None = Field(
        default=None, description="A `patient_pattern` that fits the slides with no patient."
    )
    dry_run: bool
    changes: list[Change] = Field(default=[])
    omitted: list[str] = Field(
        default=[],
        description="The project's slides in this folder that the manifest has no usable row for. "
        "They stay as they are.",
    )
    without_patient: list[str] = Field(default=[], description="Each is a patient of its own.")
    problems: list[Problem]
    notes: list[str]
    undone: bool = False


class ImportRecord(ImportReport):
    """A job's result: the report, and what it takes to confirm or undo the import."""

    slide_ids: list[UUID] = Field(default=[])
    added_ids: list[UUID] | None = None  # None in the records of release 0.1.
    added_columns: list[str] = Field(default=[])
    replaced_encoding: EncodingSpec | None = None
    plan_digest: str | None = None


class ImportOrder(ImportRequest):
    """A job's payload."""

    dry_run_id: int | None = None  # Of the dry run that it must agree with.


class ImportView(JobRow):
    result: ImportReport | None
