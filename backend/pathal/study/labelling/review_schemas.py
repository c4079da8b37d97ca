from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from pydantic import Field, model_validator

from pathal.core.areas.schemas import Areas
from pathal.core.questions import FIRST_KEY
from pathal.core.round_settings import Complexity
from pathal.core.schemas import Id, Line, Output, Paragraph
from pathal.study.labelling.mark_schemas import MAX_MARKS, NewMark, SlideMark
from pathal.study.labelling.schemas import HistoryRow, Response
from pathal.study.models.labelling import Purpose, Reason
from pathal.study.models.labels import LabelState
from pathal.study.models.reviews import Verdict


class AttendedPatch(Output):
    x_level0: int
    y_level0: int
    size_level0: int
    weight: float = Field(description="A slide's weights add up to 1.")


class MappedClass(Output):
    name: str
    probabilities: list[float] = Field(description="For each patch of `attention`, in its order.")


class ModelOpinion(Output):
    """In today's classes."""

    question: str
    round: int
    prediction: str
    probabilities: dict[str, float]
    attention: list[AttendedPatch]
    problem: str | None = Field(default=None, description="Why those two are empty, if they are.")
    map: list[MappedClass] | None = Field(
        default=None,
        description="Every class but the background, if the model tells patches apart.",
    )
    areas: Areas | None = None


class SimilarSlide(Output):
    slide_id: UUID
    label: str
    similarity: float = Field(description="The cosine between the model's embeddings.")


class TrainingRecord(Output):
    """How a slide behaved in the round that last trained on it."""

    round: int
    complexity: Complexity | None
    loss_trace: list[float] = Field(description="Its loss after each O2U epoch.")
    typical_loss_trace: list[float] = Field(description="The mean over the labelled slides.")


class NamedReading(HistoryRow):
    reader: str | None = Field(description="Null for an imported label.")
    purpose: Purpose


class TimelineEvent(Output):
    at: datetime
    kind: Literal["imported", "queued", "reading", "pseudo-label", "pool", "verdict"]
    text: str
    by: str | None = None
    question: str = Field(default=FIRST_KEY, description="The key of the question of `label`.")
    label: str | None = None
    gleason: str | None = None
    comment: str | None = None


class Evidence(Output):
    question: str = Field(description="The key of the question under review.")
    reason: Reason
    doubt: float | None = Field(
        description="If `auto` flagged this label, and can judge: the chance that it is wrong."
    )
    rival: str | None = Field(description="If `auto` flagged it: the likeliest other class.")
    label_state: LabelState
    label: str | None
    gleason: str | None
    judged: list[int] = Field(description="The readings that the label rests on.")
    readings: list[NamedReading]
    marks: list[SlideMark]
    model: ModelOpinion | None
    training: TrainingRecord | None
    similar: list[SimilarSlide]
    timeline: list[TimelineEvent]


class NewVerdict(Response):
    verdict: Verdict
    label: Line | None = Field(default=None, description="For `correct`.")
    comment: Paragraph | None = None
    marks: list[NewMark] = Field(
        default=[], max_length=MAX_MARKS, description="Such as places where the map is `wrong`."
    )
    judged: list[Id] | None = Field(
        default=None, description="From the evidence. If the readings have changed since: 409."
    )
    supersedes: Id | None = Field(default=None, description="The verdict that this replaces.")

    @model_validator(mode="after")
    def _label_only_to_correct(self) -> Self:
        if (self.verdict == Verdict.CORRECT) != (self.label is not None):
            raise ValueError("`correct` needs a label, and the other verdicts take none")
        return self


class OwnReview(Output):
    id: int
    slide_id: UUID
    assignment_id: int
    verdict: Verdict
    previous_label: str | None
    label: str | None
    gleason: str | None
    comment: str | None
    judged_reading_ids: list[int]
    created_at: datetime


class ReviewHistoryRow(OwnReview):
    question: str
    reason: Reason
    superseded: bool


class ReviewRow(ReviewHistoryRow):
    file: str
    patient: str | None
    reviewer: str
