from datetime import datetime

from pydantic import Field

from pathal.dashboard.schemas import Agreement, Rate, ReaderPair
from pathal.jobs.schemas import JobStatus
from pathal.rounds.results import HeldOutResult
from pathal.schemas import Id, Input, Line, Output
from pathal.studies.models import StudyGroup


class NewStudy(Input, json_schema_serialization_defaults_required=True):
    slides_per_group: int = Field(default=100, ge=1, le=5000)
    readers: int = Field(default=2, ge=1, le=10, description="Blind readings of each slide.")
    seed: int = Field(default=0, ge=0)


class ReaderAgreement(Agreement):
    reader: str


class GroupResult(Output):
    group: StudyGroup
    slides: int
    finished: int = Field(description="Slides that have all their readings.")
    with_label: list[ReaderAgreement] = Field(description="Against the label the round judged.")
    between_readers: list[ReaderPair]


class StudyView(Output):
    id: int
    round: int
    readers: int
    created_at: datetime
    groups: list[GroupResult]


class ScoreSealedSet(Input):
    round: Id = Field(description="The round whose model is scored. There is no second chance.")


class SealedSet(Output):
    slides: int
    unanswered: int = Field(description="Unread or disputed. It is scored only when this is 0.")
    round: int | None
    job: JobStatus | None
    result: HeldOutResult | None


class NewSpotCheck(Input, json_schema_serialization_defaults_required=True):
    slides: int = Field(default=100, ge=1, le=5000)
    benign: Line | None = Field(
        default=None, description="The class that is not cancer. Unset: the lowest grade, if any."
    )
    seed: int = Field(default=0, ge=0)


class Tally(Output):
    count: int
    of: int
    rate: Rate | None


class SpotCheckView(Output):
    id: int
    round: int
    created_at: datetime
    model_graded: int = Field(description="How many slides the sample stands for.")
    sampled: int
    unanswered: int = Field(description="Unread or disputed. The rates leave them out.")
    benign: str | None
    errors: Tally = Field(description="Of the slides that people labelled.")
    missed_cancers: Tally | None = Field(description="Of those that people found not benign.")
    wrongly_cleared: Tally | None = Field(description="Of those that the model called benign.")
