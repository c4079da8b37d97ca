from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import Field, model_validator

from pathal.core.questions import MAX_FURTHER_QUESTIONS, FieldValue
from pathal.core.schemas import Id, Input, Line, Output, Paragraph
from pathal.study.labelling.mark_schemas import MAX_MARKS, NewMark, Region
from pathal.study.models.labelling import Confidence, EntryState, Outcome, Purpose, Reason
from pathal.study.models.marks import Drawn

MAX_RE_READS = 20_000


class Lease(Output):
    id: int
    slide_id: UUID
    lease_expires_at: datetime


class Task(Lease):
    question: str | None = Field(
        description="The key of a further question that this reading must answer."
    )
    waives_required: bool = Field(
        description="A review settles one question, and needs no answer to the further others."
    )
    case_answers: dict[str, FieldValue] = Field(
        description="What the caller has said of this slide's case. It need not be sent again."
    )


class NextSlide(Task):
    questions_version: str = Field(description="Changes with the project's questions and classes.")
    reading_id: int | None = Field(
        description="The caller's standing reading: a review's blind grade, or an undo."
    )
    awaits_verdict: bool = Field(description="A review whose blind grade is in.")
    upcoming: Task | None


class QueueStatus(Output):
    """All four are 0 only when nothing is queued."""

    available: int = Field(description="Slides that the caller has, or could be given now.")
    with_other_readers: int = Field(description="Leased to others, or kept for them.")
    deferred_by_you: int = Field(description="Still ungraded. They can be graded from the history.")
    need_another_reader: int = Field(description="The caller has read them, so someone else must.")


class Response(Input):
    """What is sent for an assignment."""

    slide_id: UUID | None = Field(
        default=None, description="A check for clients that keep answers: 409 if it is another's."
    )


class Answer(Response):
    label: Line | None = Field(
        default=None, description="A class; for ISUP also a Gleason score such as 3+4, or benign."
    )
    outcome: Outcome = Outcome.GRADED
    comment: Paragraph | None = Field(default=None, description="For `unsuitable`, the reason.")
    confidence: Confidence | None = None
    marks: list[NewMark] = Field(default=[], max_length=MAX_MARKS)
    regions: list[Region] = Field(
        default=[], max_length=MAX_MARKS, description="Further marks: outlines with no class."
    )
    fields: dict[Line, FieldValue] = Field(
        default={},
        max_length=MAX_FURTHER_QUESTIONS,
        description="The further questions' answers, by key.",
    )
    seconds: float | None = Field(default=None, ge=0, le=10**7)
    supersedes: Id | None = Field(default=None, description="The reading that this corrects.")

    @model_validator(mode="after")
    def _fits_its_outcome(self) -> Self:
        if self.outcome == Outcome.GRADED and self.label is None:
            raise ValueError("give a label, or another outcome")
        if self.outcome != Outcome.GRADED and self.label is not None:
            raise ValueError(f"the outcome '{self.outcome}' takes no label")
        if self.outcome == Outcome.UNSUITABLE and not (self.comment or "").strip():
            raise ValueError("say in the comment why the slide is unsuitable")
        return self


class OwnReading(Output):
    """What readers may see of their own answer."""

    id: int
    slide_id: UUID
    assignment_id: int | None
    outcome: Outcome
    label: str | None
    gleason: str | None
    comment: str | None
    confidence: Confidence | None
    regions: list[Region] = Field(default=[], description="The outlines among `marks`.")
    fields: dict[str, FieldValue]
    seconds: float | None
    blind: bool
    supersedes_id: int | None
    created_at: datetime
    marks: list[Drawn]

    @model_validator(mode="after")
    def _with_regions(self) -> Self:
        outlines = (mark for mark in self.marks if len(mark.points) > 1)
        self.regions = [Region(points=mark.points, note=mark.note) for mark in outlines]
        return self


class HistoryRow(OwnReading):
    superseded: bool
    in_review: bool = Field(description="A reviewer's blind grade, which no label rests on.")


class OwnHistoryRow(HistoryRow):
    changeable: bool = Field(description="Another answer can still supersede it.")


class ReadingRow(HistoryRow):
    file: str
    patient: str | None
    reader: str | None = Field(description="Null for an imported label.")
    purpose: Purpose
    set_aside: bool = Field(description="With all of this reader's answers.")


class ReRead(Input):
    slides: list[Line] = Field(
        min_length=1, max_length=MAX_RE_READS, description="Slide ids or file names."
    )
    readings: int = Field(default=1, ge=1, le=10)
    reader: Line | None = Field(
        default=None,
        description="Who is to give one of them, also where a slide is queued already.",
    )


class Queued(Output):
    queued: int
    already_queued: int
    already_read: int = Field(default=0, description="By the named reader, so left as they are.")


class EntryRow(Output):
    id: int
    slide_id: UUID
    file: str
    purpose: Purpose
    question: str | None
    reason: Reason
    round: int | None
    state: EntryState
    answers: int
    answers_needed: int
    deferrals: int
    reader: str | None = Field(description="Whom it was given to, while they have access.")
    created_at: datetime
