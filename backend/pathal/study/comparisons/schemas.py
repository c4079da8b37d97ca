from typing import Literal

from pydantic import Field, computed_field

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.metrics import Score
from pathal.core.schemas import Input, Line, Output
from pathal.platform.jobs.schemas import JobRow

FOLDS = 5
MIN_PATIENTS = 20
MAX_ENCODERS = 6


class ComparisonRequest(Input):
    encoders: list[EncodingSpec] = Field(
        min_length=1, max_length=MAX_ENCODERS, description="To compare with the one in use."
    )
    question: Line | None = Field(default=None, description="Its key. Unset: the first.")
    max_slides: int = Field(
        default=2000,
        ge=100,
        le=100_000,
        description="With more labelled slides than this, this many are drawn, evenly by patient.",
    )


class Gain(Output):
    """An encoder's score less that of the one in use, with its 95% interval."""

    value: float
    low: float | None = Field(description="Null if they differ on too few patients for one.")
    high: float | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        if self.low is None or self.high is None or self.low <= 0 <= self.high:
            return "unclear"
        return "better" if self.low > 0 else "worse"


class ComparedEncoder(Output):
    encoding: EncodingSpec | None = Field(description="Null for the lab's own features.")
    score: Score | None = None
    gain: Gain | None = None
    problem: str | None = Field(default=None, description="Why it could not be run.")


class Comparison(Output):
    question: str = Field(description="Its title.")
    slides: int
    patients: int
    encoders: list[ComparedEncoder] = Field(description="First the one that was in use.")
    notes: list[str]


class ComparisonView(JobRow):
    result: Comparison | None
