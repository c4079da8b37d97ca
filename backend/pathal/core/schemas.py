"""Bases and field types for what crosses the REST boundary."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

MAX_ID = 2**31 - 1

# PostgreSQL refuses NUL, and spreadsheets refuse the other control characters.
Line = Annotated[str, StringConstraints(max_length=1000, pattern=r"^[^\x00-\x1f]*$")]
Paragraph = Annotated[
    str, StringConstraints(max_length=5000, pattern=r"^[^\x00-\x08\x0b\x0c\x0e-\x1f]*$")
]
Id = Annotated[int, Field(ge=1, le=MAX_ID)]

Item = TypeVar("Item", covariant=True)


class Input(BaseModel):
    """A misspelt field is refused, not passed over."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Output(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
    )


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
