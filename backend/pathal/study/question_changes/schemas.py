from typing import Annotated

from pydantic import Field, StringConstraints

from pathal.core.labels import MAX_CLASS_NAME_LENGTH, MAX_CLASSES
from pathal.core.schemas import Id, Input, Output, Paragraph

ClassName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True,
        min_length=1,
        max_length=MAX_CLASS_NAME_LENGTH,
        pattern=r"^[^\x00-\x1f]*$",
    ),
]


class NewClass(Input):
    name: ClassName
    description: Paragraph = ""
    before: Id | None = Field(default=None, description="A class's id. Unset: it comes last.")


class ClassChange(Input):
    name: ClassName | None = None
    description: Paragraph | None = None


class Merge(Input):
    into: Id


class ClassOrder(Input):
    class_ids: list[Id] = Field(max_length=MAX_CLASSES, description="All of them, lowest first.")


class ReadAgain(Output):
    slides: int = Field(description="How many were queued.")
