from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.platform.columns import Base, CreatedAt, Key, ProjectKey
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project


class JobKind(StrEnum):
    IMPORT = "import"
    ENCODE = "encode"
    ROUND = "round"
    PREDICT = "predict"
    COMPARE = "compare"  # Encoders.
    SEALED_SCORE = "sealed-score"
    ERASE = "erase"
    CLEAN_UP = "clean-up"  # As an erasure, for what was removed or replaced.


# Their rows have gone already, so their files must follow.
DELETING = (JobKind.ERASE, JobKind.CLEAN_UP)


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)
COMMAND = "command "  # Begins the worker's name where a command does the job itself.


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "priority", "id"), Index(None, "project_id", "kind"))

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    kind: Mapped[JobKind]
    payload: Mapped[dict[str, Any]] = mapped_column(JSON)
    priority: Mapped[int]  # Lowest first, as Celery has it on Redis.
    needs_gpu: Mapped[bool] = mapped_column(default=False)
    state: Mapped[JobState] = mapped_column(default=JobState.QUEUED)
    attempts: Mapped[int] = mapped_column(default=0)
    claim: Mapped[UUID | None]  # New for each attempt. Only its holder may publish.
    worker: Mapped[str | None]
    stage: Mapped[str] = mapped_column(default="")
    progress: Mapped[float] = mapped_column(default=0)
    error: Mapped[str | None]
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    created_at: Mapped[CreatedAt]
    sent_at: Mapped[CreatedAt]
    started_at: Mapped[datetime | None]
    heartbeat_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    project: Mapped[Project] = relationship()
    user: Mapped[User | None] = relationship()

    @property
    def dry_run(self) -> bool:
        return bool(self.payload.get("dry_run"))

    @property
    def ends_with_its_worker(self) -> bool:
        """Nobody waits for a dead command's job. Encoding and erasing are wanted all the same."""
        by_command = (self.worker or "").startswith(COMMAND)
        return by_command and self.kind not in (JobKind.ENCODE, *DELETING)


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]
    on_gpu: Mapped[bool | None]  # None while it starts.
    reason: Mapped[str | None]
    has_unusable_gpu: Mapped[bool] = mapped_column(default=False)

    @property
    def host(self) -> str:
        return self.name.rpartition(":")[0]
