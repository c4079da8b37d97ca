"""How a project runs its study."""

from typing import Literal

from pydantic import ConfigDict, Field, field_validator

from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal.core.schemas import Input, Line, Output

FieldValue = bool | float | Line


class Range(Output):
    minimum: float = 0
    maximum: float


Ranges = dict[str, Range]  # By a field's key.


class OptionalField(Input):
    """Something that a reader may record beside the label."""

    key: str = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    title: Line
    kind: Literal["number", "flag", "text"]
    unit: Line | None = None
    minimum: float | None = None
    maximum: float | None = None

    def check(self, value: FieldValue, grade_allows: Ranges) -> None:
        expected = {"number": float, "flag": bool, "text": str}[self.kind]
        if not isinstance(value, expected):
            raise PathalError(f"'{self.title}' takes a {self.kind}.")
        if isinstance(value, float) and self.minimum is not None and value < self.minimum:
            raise PathalError(f"'{self.title}' cannot be below {self.minimum:g}.")
        if isinstance(value, float) and self.maximum is not None and value > self.maximum:
            raise PathalError(f"'{self.title}' cannot be above {self.maximum:g}.")
        allowed = grade_allows.get(self.key)
        if isinstance(value, float) and allowed and not allowed.minimum <= value <= allowed.maximum:
            raise PathalError(f"'{self.title}' cannot be {value:g} with this grade.")


ISUP_FIELDS = [
    OptionalField(
        key="percent_pattern_4", title="Pattern 4", kind="number", unit="%", minimum=0, maximum=100
    ),
    OptionalField(key="cribriform_or_intraductal", title="Cribriform or intraductal", kind="flag"),
    OptionalField(
        key="tumour_length_mm", title="Tumour length", kind="number", unit="mm", minimum=0
    ),
]
_ISUP_RANGES: dict[str, Ranges] = {
    "0": {"percent_pattern_4": Range(maximum=0), "tumour_length_mm": Range(maximum=0)},
    "1": {"percent_pattern_4": Range(maximum=0)},
    "2": {"percent_pattern_4": Range(maximum=50)},
    "3": {"percent_pattern_4": Range(minimum=50, maximum=100)},
}


def ranges_by_label(scheme: LabelScheme) -> dict[str, Ranges]:
    """What each label leaves possible for the fields beside it."""
    return _ISUP_RANGES if scheme.kind == "isup" else {}


class ProjectOptions(Input):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    readings_per_slide: int = Field(default=1, ge=1, le=10)
    double_read_share: float = Field(
        default=0, ge=0, le=1, description="The random share of slides that get two readings."
    )
    test_share: float = Field(default=0.1, ge=0, le=0.5, description="A share of patients.")
    sealed_share: float = Field(
        default=0, ge=0, le=0.4, description="Patients held out to be scored once."
    )
    max_held_out_slides: int = Field(
        default=500, ge=1, le=1_000_000, description="For the test set and the sealed set, each."
    )
    controls_per_flag: float = Field(
        default=0.25, ge=0, le=10, description="Unflagged labels mixed into the review queue."
    )
    show_model_after_answer: bool = False
    allow_self_review: bool = False
    launch_next_round: bool = Field(
        default=False, description="Start a round whenever the last one's queue is finished."
    )
    fields: list[OptionalField] = Field(default=[], max_length=20)

    @field_validator("fields")
    @classmethod
    def _keys_differ(cls, fields: list[OptionalField]) -> list[OptionalField]:
        if len({field.key for field in fields}) < len(fields):
            raise ValueError("two fields have the same key")
        return fields
