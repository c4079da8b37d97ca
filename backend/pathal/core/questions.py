"""What a project can ask about a slide or a case."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pathal.core.labels import LabelScheme
from pathal.core.schemas import Input, Line, Output, Paragraph

MAX_FURTHER_QUESTIONS = 20
FIRST_KEY = "label"

Kind = Literal["class", "flag", "number", "text"]
Subject = Literal["slide", "case"]
FieldValue = bool | float | Line

# A yes or no is a choice between two classes, so it is scored and learnt as any other.
FLAG_SCHEME = LabelScheme(kind="nominal", classes=("no", "yes"))


class QuestionTerms(Input):
    """What can change once a question has answers."""

    title: Line = Field(min_length=1)
    required: bool = False
    unit: Line | None = None
    minimum: float | None = None
    maximum: float | None = None
    tolerance: float | None = Field(
        default=None,
        ge=0,
        description="Numbers further apart are a dispute. Unset: a fifth of the larger.",
    )

    @model_validator(mode="after")
    def _leaves_a_number(self) -> Self:
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError("the minimum is above the maximum")
        return self


class NewQuestion(QuestionTerms):
    key: str = Field(
        pattern=r"^[a-z][a-z0-9_]{0,39}$", description="Its name in answers and tables."
    )
    kind: Kind
    subject: Subject = "slide"
    labels: Paragraph | None = Field(
        default=None, description="For a class: `isup`, or names separated by commas."
    )
    ordinal: bool = Field(default=False, description="The classes are grades, lowest first.")


class Range(Output):
    minimum: float = 0
    maximum: float

    def holds(self, number: float) -> bool:
        return self.minimum <= number <= self.maximum


Ranges = dict[str, Range]  # By a question's key.

ISUP_QUESTIONS = [
    NewQuestion(
        key="percent_pattern_4",
        title="Pattern 4",
        kind="number",
        unit="%",
        minimum=0,
        maximum=100,
        tolerance=20,
    ),
    NewQuestion(key="cribriform_or_intraductal", title="Cribriform or intraductal", kind="flag"),
    NewQuestion(
        key="tumour_length_mm",
        title="Tumour length",
        kind="number",
        unit="mm",
        minimum=0,
        tolerance=2,
    ),
]
_ISUP_RANGES: dict[str, Ranges] = {
    "0": {"percent_pattern_4": Range(maximum=0), "tumour_length_mm": Range(maximum=0)},
    "1": {"percent_pattern_4": Range(maximum=0)},
    "2": {"percent_pattern_4": Range(maximum=50)},
    "3": {"percent_pattern_4": Range(minimum=50, maximum=100)},
}


def ranges_by_label(scheme: LabelScheme) -> dict[str, Ranges]:
    """What each answer to the first question leaves possible for the others."""
    return _ISUP_RANGES if scheme.kind == "isup" else {}
