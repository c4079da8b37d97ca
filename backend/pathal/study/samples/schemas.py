from pydantic import Field

from pathal.core.schemas import Id, Input, Line, Output
from pathal.platform.jobs.schemas import JobStatus
from pathal.study.models.scores import HeldOutResult


class NewStudy(Input, json_schema_serialization_defaults_required=True):
    slides_per_group: int = Field(default=100, ge=1, le=5000)
    readers: int = Field(default=2, ge=1, le=10, description="Blind readings of each slide.")
    admins_read: bool = Field(
        default=False, description="Count on admins as readers, even if they have never graded."
    )
    seed: int = Field(default=0, ge=0)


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
        default=None,
        description="The class that is not cancer. Unset: the lowest grade, or the class called "
        "benign, negative or normal.",
    )
    seed: int = Field(default=0, ge=0, lt=2**63)
