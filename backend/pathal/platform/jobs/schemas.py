from datetime import datetime

from pydantic import Field

from pathal.core.schemas import Output
from pathal.platform.models.jobs import JobKind, JobState


class JobStatus(Output):
    state: JobState
    stage: str
    progress: float = Field(description="From 0 to 1.")
    needs_gpu: bool = Field(description="Only a worker with a GPU takes it.")
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobRow(JobStatus):
    id: int
    kind: JobKind
    attempts: int


class ListedJob(JobRow):
    dry_run: bool = Field(description="An import that changes nothing.")


class FilesDeleted(Output):
    files_kept_for_other_slides: int


class WorkerView(Output):
    name: str = Field(description="Its host and process id.")
    on_gpu: bool | None = Field(description="Null while it starts.")
    reason: str | None = Field(description="Why it uses that device.")
    has_unusable_gpu: bool
