"""A job with its result, whose shape follows from its kind. Every kind needs a place here."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from pathal.platform.jobs.schemas import FilesDeleted, ListedJob
from pathal.platform.models.jobs import Job, JobKind
from pathal.study.comparisons.schemas import Comparison
from pathal.study.imports.schemas import ImportReport
from pathal.study.predictions.schemas import PredictionContext


class ImportJob(ListedJob):
    kind: Literal[JobKind.IMPORT]
    result: ImportReport | None


class PredictionJob(ListedJob):
    kind: Literal[JobKind.PREDICT]
    result: PredictionContext | None


class ComparisonJob(ListedJob):
    kind: Literal[JobKind.COMPARE]
    result: Comparison | None


class DeletingJob(ListedJob):
    kind: Literal[JobKind.ERASE, JobKind.CLEAN_UP]
    result: FilesDeleted | None


class PlainJob(ListedJob):
    """Its results are with its slides, its round or the sealed set."""

    kind: Literal[JobKind.ENCODE, JobKind.ROUND, JobKind.SEALED_SCORE]
    result: None


JobView = Annotated[
    ImportJob | PredictionJob | ComparisonJob | DeletingJob | PlainJob, Field(discriminator="kind")
]

_VIEW: TypeAdapter[JobView] = TypeAdapter(JobView)


def job_view(job: Job) -> JobView:
    return _VIEW.validate_python(job, from_attributes=True)
