from enum import StrEnum
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.platform.columns import Base, CreatedAt, Key
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project


class Topic(StrEnum):
    # By email, to a user.
    INVITATION = "invitation"
    RESET = "reset"
    REMINDER = "reminder"
    # To a project's webhook.
    WORK_WAITING = "work.waiting"
    ROUND_FINISHED = "round.finished"
    JOB_FAILED = "job.failed"
    GOAL_MET = "goal.met"
    # Either way.
    TEST = "test"


class MessageState(StrEnum):
    WAITING = "waiting"
    SENT = "sent"
    FAILED = "failed"


class Message(Base):
    """An email if it has a user, and else a call of its project's webhook."""

    __tablename__ = "messages"
    __table_args__ = (
        Index(None, "state", "due_at"),
        Index(None, "project_id", "topic", "subject_id"),
    )

    id: Mapped[Key]
    public_id: Mapped[UUID] = mapped_column(default=uuid4)  # By which a receiver knows a repeat.
    topic: Mapped[Topic]
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    subject_id: Mapped[int | None]  # Of the link, job, goal or queue entry that it is about.
    # Counts and numbers only: no file's name, patient's identifier or secret.
    facts: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    happened_at: Mapped[CreatedAt]
    state: Mapped[MessageState] = mapped_column(default=MessageState.WAITING)
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[CreatedAt]  # Of its next attempt or, once it has ended, of its last.
    error: Mapped[str | None]

    project: Mapped[Project | None] = relationship()
    user: Mapped[User | None] = relationship()


class Webhook(Base):
    __tablename__ = "webhooks"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    url: Mapped[str]
    secret: Mapped[str]  # Signing needs the secret itself, not a digest.
    created_at: Mapped[CreatedAt]

    project: Mapped[Project] = relationship()
