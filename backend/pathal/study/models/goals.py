from datetime import datetime
from enum import StrEnum
from uuid import UUID

from pydantic import Field
from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.core.finishing import ClassShare, Forecast, Goal
from pathal.core.schemas import Output
from pathal.platform.columns import Base, CreatedAt, Document, Key, ProjectKey
from pathal.platform.models.projects import Project
from pathal.study.models.questions import Question, QuestionKey


class GoalState(StrEnum):
    WAITING = "waiting"  # For slides to be imported or encoded.
    LEARNING = "learning"
    CHECKING = "checking"
    MET = "met"
    BLOCKED = "blocked"  # Its kind of error does not apply to today's classes.
    ENDED = "ended"


class Progress(Output):
    """Where a goal stood when it was last advanced."""

    state: GoalState = GoalState.WAITING
    slides: int = Field(default=0, description="Those that need a final label.")
    without_image: int = Field(default=0, description="Further ones, which it waits for.")
    by_people: int = Field(default=0, description="Slides that have a person's label.")
    by_model: int = Field(default=0, description="Once met: the model's labels that it accepts.")
    slides_left: Forecast | None = Field(default=None, description="To read: an 80% range.")
    bound: float | None = Field(
        default=None, description="Once met: the share of errors is at most this."
    )
    sample_answered: int = 0
    sample_against: int = Field(default=0, description="Answers that count against the model.")
    out_of_reach: bool = Field(default=False, description="Nearly every slide has to be read.")
    within_reach: float | None = Field(
        default=None, description="Then: a `max_error` that would spare many readings."
    )
    class_shares: list[ClassShare] = Field(default=[], description="Once met.")
    problem: str | None = None


class ProjectGoal(Base):
    """At most one of a project's has not ended. Its attempts are its samples."""

    __tablename__ = "goals"
    __table_args__ = (UniqueConstraint("project_id", "number"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    question_id: Mapped[QuestionKey]
    number: Mapped[int]
    terms: Mapped[Goal] = mapped_column(Document(Goal))
    created_at: Mapped[CreatedAt]
    met_at: Mapped[datetime | None]  # None again once it reopens.
    ended_at: Mapped[datetime | None]

    progress: Mapped[Progress] = mapped_column(Document(Progress), default=Progress)
    # When `progress` was derived, and the last audit event that it takes in.
    advanced_at: Mapped[CreatedAt]
    seen_event_id: Mapped[int] = mapped_column(default=0)
    # Counts its steps' transactions, so that a step notices when another has overtaken it.
    writes: Mapped[int] = mapped_column(default=0, server_default="0")
    # The slides that are next in line. See `goals.reserve`.
    reserve: Mapped[list[UUID]] = mapped_column(
        Document(list[UUID]), default=list, server_default="[]", deferred=True
    )

    project: Mapped[Project] = relationship()
    question: Mapped[Question] = relationship()
