from datetime import datetime
from enum import StrEnum
from functools import cache
from uuid import UUID

from sqlalchemy import ForeignKey, Index, UniqueConstraint, case, exists, false
from sqlalchemy.orm import Mapped, aliased, mapped_column, relationship
from sqlalchemy.sql import ColumnElement

from pathal.core.questions import FieldValue
from pathal.platform.columns import Base, CreatedAt, Document, Key, ProjectKey
from pathal.study.models.marks import Drawn, Mark
from pathal.study.models.questions import Question
from pathal.study.models.slides import Slide, SlideKey


class Purpose(StrEnum):
    GRADING = "grading"
    REVIEW = "review"
    STUDY = "study"  # Never affects labels.


class Reason(StrEnum):
    """Why a slide was queued. Its readers are not told."""

    INFORMATIVE = "informative"
    HELD_OUT = "held-out"
    RE_READ = "re-read"
    SPOT_CHECK = "spot-check"
    DOUBTFUL = "doubtful"  # These three are a goal's.
    SAMPLE = "sample"
    SPARE = "spare"
    FLAGGED = "flagged"
    DISPUTED = "disputed"
    CONTROL = "control"
    HELD_OUT_CHECK = "held-out-check"
    STUDY = "study"

    @property
    def purpose(self) -> Purpose:
        if self in (Reason.FLAGGED, Reason.DISPUTED, Reason.CONTROL, Reason.HELD_OUT_CHECK):
            return Purpose.REVIEW
        return Purpose.STUDY if self == Reason.STUDY else Purpose.GRADING


class EntryState(StrEnum):
    OPEN = "open"
    DONE = "done"
    WITHDRAWN = "withdrawn"


class QueueEntry(Base):
    """A request for some number of people's answers about a slide."""

    __tablename__ = "queue_entries"
    __table_args__ = (
        Index(None, "project_id", "state", "position"),
        Index(None, "project_id", "reason", "created_at"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    slide_id: Mapped[SlideKey]
    round_id: Mapped[int | None] = mapped_column(ForeignKey("rounds.id"))
    # What a review is about, or what a reading is wanted for. None: a further reader's view.
    question_id: Mapped[int | None] = mapped_column(ForeignKey("questions.id"))
    # One of its answers is kept for this person. See `labelling.seats`.
    reader_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    purpose: Mapped[Purpose]
    reason: Mapped[Reason]
    position: Mapped[float]  # Lowest first.
    answers_needed: Mapped[int] = mapped_column(default=1)
    double_read: Mapped[bool] = mapped_column(default=False)  # In the random share.
    state: Mapped[EntryState] = mapped_column(default=EntryState.OPEN)
    created_at: Mapped[CreatedAt]

    slide: Mapped[Slide] = relationship()
    question: Mapped[Question | None] = relationship()

    @classmethod
    def is_begun(cls) -> ColumnElement[bool]:
        """It has an answer. Of several, that one alone must not become the label."""
        answered = Assignment.entry_id == cls.id, Assignment.state == AssignmentState.ANSWERED
        return exists().where(*answered).correlate(cls)


class AssignmentState(StrEnum):
    OPEN = "open"
    ANSWERED = "answered"
    DEFERRED = "deferred"
    SET_ASIDE = "set-aside"  # Answered, but an admin has someone else take its seat.


class Assignment(Base):
    """A slide leased to a reader."""

    __tablename__ = "assignments"
    __table_args__ = (UniqueConstraint("entry_id", "user_id"), Index(None, "user_id", "state"))

    id: Mapped[Key]
    entry_id: Mapped[int] = mapped_column(ForeignKey("queue_entries.id"))
    slide_id: Mapped[SlideKey]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    state: Mapped[AssignmentState] = mapped_column(default=AssignmentState.OPEN)
    lease_expires_at: Mapped[datetime]
    # In a review: the readings that the label rested on when the evidence was last shown.
    shown_reading_ids: Mapped[list[int] | None] = mapped_column(Document(list[int]))

    entry: Mapped[QueueEntry] = relationship()
    slide: Mapped[Slide] = relationship()

    @classmethod
    def takes_readings(cls) -> ColumnElement[bool]:
        """A deferral ends with its entry, and a blind grade with its verdict. Join the entry."""
        return case(
            (cls.state == AssignmentState.DEFERRED, QueueEntry.state == EntryState.OPEN),
            (cls.state == AssignmentState.ANSWERED, QueueEntry.purpose != Purpose.REVIEW),
            else_=cls.state == AssignmentState.OPEN,
        )


class Outcome(StrEnum):
    """Only `graded` carries a label."""

    GRADED = "graded"
    DEFERRED = "deferred"
    UNSUITABLE = "unsuitable"
    ATYPICAL = "atypical"
    SECOND_OPINION = "second_opinion"
    WITHDRAWN = "withdrawn"  # An undo.


NO_ANSWER = (Outcome.DEFERRED, Outcome.WITHDRAWN)


class Confidence(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class GivenAnswer(Base):
    """A reading's answer to one question. A slide left without a grade has no class or value."""

    __tablename__ = "answers"

    reading_id: Mapped[int] = mapped_column(ForeignKey("readings.id"), primary_key=True)
    question_id: Mapped[int] = mapped_column(ForeignKey("questions.id"), primary_key=True)
    class_id: Mapped[int | None] = mapped_column(ForeignKey("classes.id"))
    value: Mapped[str | None]  # A number or a text.
    gleason: Mapped[str | None]
    set_aside: Mapped[bool] = mapped_column(default=False)  # By an admin: no label rests on it.
    # It was set aside with all of its reader's, and counts again when they do.
    with_its_reader: Mapped[bool] = mapped_column(default=False, server_default=false())


class Reading(Base):
    """One person's sitting, or a manifest's row. A correction is a new row.

    `label`, `gleason` and `fields` are its words at the time. Labels follow from its `answers`.
    """

    __tablename__ = "readings"
    __table_args__ = (Index(None, "project_id", "user_id"), Index(None, "project_id", "created_at"))

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    slide_id: Mapped[SlideKey]
    # Both are None for an imported label.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    assignment_id: Mapped[int | None] = mapped_column(ForeignKey("assignments.id"), index=True)
    supersedes_id: Mapped[int | None] = mapped_column(ForeignKey("readings.id"), unique=True)
    purpose: Mapped[Purpose]
    outcome: Mapped[Outcome]
    label: Mapped[str | None]
    gleason: Mapped[str | None]
    comment: Mapped[str | None]
    confidence: Mapped[Confidence | None]
    fields: Mapped[dict[str, FieldValue]] = mapped_column(
        Document(dict[str, FieldValue]), default=dict
    )
    seconds: Mapped[float | None]
    blind: Mapped[bool]  # The reader had been shown no label or prediction for the slide.
    created_at: Mapped[CreatedAt]

    answers: Mapped[list[GivenAnswer]] = relationship()
    mark_rows: Mapped[list[Mark]] = relationship(order_by=Mark.id)

    @property
    def marks(self) -> list[Drawn]:
        return [mark.drawn for mark in self.mark_rows]

    @classmethod
    @cache
    def stands(cls) -> ColumnElement[bool]:
        """True for a reading that no correction has replaced."""
        correction = aliased(cls)
        return ~exists().where(correction.supersedes_id == cls.id).correlate(cls)


class Exposure(Base):
    """A user has been shown a label or a prediction for this slide."""

    __tablename__ = "exposures"

    slide_id: Mapped[UUID] = mapped_column(ForeignKey("slides.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
