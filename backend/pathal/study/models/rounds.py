from datetime import datetime
from enum import StrEnum
from pathlib import Path
from uuid import UUID

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.core.areas.schemas import Areas
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import ConflictError
from pathal.core.labels import LabelScheme
from pathal.core.round_settings import Complexity, Decision, RoundSettings
from pathal.core.settings import Settings
from pathal.platform.columns import Base, CreatedAt, Document, Key, ProjectKey
from pathal.platform.models.jobs import Job
from pathal.platform.models.projects import Project
from pathal.study.models.labels import LabelSource
from pathal.study.models.questions import Question, QuestionKey
from pathal.study.models.scores import RoundMetrics
from pathal.study.models.slides import SlideKey


class Round(Base):
    """Its state is its job's."""

    __tablename__ = "rounds"
    __table_args__ = (UniqueConstraint("project_id", "number"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), unique=True)
    number: Mapped[int]
    goal_id: Mapped[int | None] = mapped_column(ForeignKey("goals.id"))  # Which launched it.
    settings: Mapped[RoundSettings] = mapped_column(Document(RoundSettings))
    question_id: Mapped[QuestionKey]
    # The question's classes when it ran. Its model, evidence and rows use these names for good.
    scheme: Mapped[LabelScheme] = mapped_column(Document(LabelScheme))
    class_ids: Mapped[list[int]] = mapped_column(Document(list[int]))

    # All that follows appears together, when the round is done.
    encoding: Mapped[EncodingSpec | None] = mapped_column(Document(EncodingSpec))
    metrics: Mapped[RoundMetrics | None] = mapped_column(Document(RoundMetrics))
    note: Mapped[str | None]
    folder: Mapped[str | None]  # Of its model and evidence. None if it had too few labels to train.
    model_format: Mapped[int | None]
    model_sha256: Mapped[str | None]  # None for a model from release 0.1.

    model_withdrawn_at: Mapped[datetime | None]

    project: Mapped[Project] = relationship()
    job: Mapped[Job] = relationship(lazy="joined")
    question: Mapped[Question] = relationship()

    @property
    def has_todays_classes(self) -> bool:
        """Whatever they are called."""
        return self.class_ids == self.question.class_ids

    @property
    def names_now(self) -> dict[str, str]:
        """For each of its classes, the name of the class that this is today."""
        now = self.question.classes_now
        return {
            name: now[class_id].name
            for name, class_id in zip(self.scheme.classes, self.class_ids, strict=True)
        }

    def home(self, settings: Settings) -> Path:
        """Its attempts share a checkpoint here, and each has a folder for what it makes."""
        return settings.rounds_folder / str(self.project_id) / str(self.number)

    def file(self, settings: Settings, name: str) -> Path:
        if self.folder is None:
            raise ConflictError(f"Round {self.number} has no model.")
        return settings.rounds_folder / self.folder / name


class RoundSlide(Base):
    """What a round knew of a slide, and what it made of it."""

    __tablename__ = "round_slides"
    __table_args__ = (Index(None, "round_id", "row"),)

    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"), primary_key=True)
    slide_id: Mapped[UUID] = mapped_column(ForeignKey("slides.id"), primary_key=True, index=True)
    row: Mapped[int]  # In the evidence file.
    # To add to its patches there, where release 0.1 counted them from another corner.
    patch_offset: Mapped[tuple[int, int] | None] = mapped_column(Document(tuple[int, int]))
    standing: Mapped[str]
    label: Mapped[str | None]  # The people's.
    label_source: Mapped[LabelSource | None]  # Release 0.1 did not keep it.
    target: Mapped[str | None]  # What it was trained on.
    prediction: Mapped[str | None]
    confidence: Mapped[float | None]
    doubt: Mapped[float | None]  # With `auto`: the chance that the people's label is wrong.
    rival: Mapped[str | None]  # With `auto`: the likeliest class but that label.
    unlike_training: Mapped[bool | None]  # None for those trained on, and with too few of them.
    loss: Mapped[float | None]
    entropy: Mapped[float | None]
    group: Mapped[int | None]
    complexity: Mapped[Complexity | None]
    map_x: Mapped[float | None]
    map_y: Mapped[float | None]
    decision: Mapped[Decision | None]
    areas: Mapped[Areas | None] = mapped_column(Document(Areas))  # From a model with a map.


class PseudoLabel(Base):
    """The model's guess, used for training until a person labels the slide."""

    __tablename__ = "pseudo_labels"

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    slide_id: Mapped[SlideKey]
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"))
    label: Mapped[str]
    confidence: Mapped[float]
    from_pool: Mapped[bool]
    # The goal that accepted it as a final label. No round trains on such a one, or ends it.
    goal_id: Mapped[int | None] = mapped_column(ForeignKey("goals.id"))
    created_at: Mapped[CreatedAt]
    ended_at: Mapped[datetime | None]


class PoolExit(StrEnum):
    RETURN_ORIGINAL = Decision.RETURN_ORIGINAL.value
    RETURN_PSEUDO = Decision.RETURN_PSEUDO.value
    REVIEWED = "reviewed"
    RELABELLED = "relabelled"


class PoolEntry(Base):
    """One stay in the noisy pool."""

    __tablename__ = "pool_entries"

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    slide_id: Mapped[SlideKey]
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"))
    label: Mapped[str]
    rank: Mapped[int]  # Among its round's flags, from 1.
    entered_at: Mapped[CreatedAt]
    exited_at: Mapped[datetime | None]
    exit_round: Mapped[int | None]  # The round that returned it, else the last one before it left.
    exit_reason: Mapped[PoolExit | None]


# Joins a stay in the pool to what its round made of the slide.
WHEN_FLAGGED = (RoundSlide.round_id == PoolEntry.round_id) & (
    RoundSlide.slide_id == PoolEntry.slide_id
)
