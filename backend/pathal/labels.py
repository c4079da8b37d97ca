"""Label schemes, and the one place where text becomes a label."""

import re
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, model_validator

from pathal.errors import PathalError

MAX_CLASSES = 100
MAX_CLASS_NAME_LENGTH = 80

GRADE_GROUPS = {
    "3+3": 1, "3+4": 2, "4+3": 3, "4+4": 4, "3+5": 4, "5+3": 4, "4+5": 5, "5+4": 5, "5+5": 5,
}  # fmt: skip


@dataclass(frozen=True)
class Label:
    """A class's position in its scheme. Groups 4 and 5 do not map back, so patterns are kept."""

    index: int
    gleason: str | None = None


class LabelScheme(BaseModel, frozen=True):
    kind: Literal["isup", "ordinal", "nominal"]
    classes: tuple[str, ...]

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if not 2 <= len(self.classes) <= MAX_CLASSES:
            raise PathalError(f"A label scheme needs between 2 and {MAX_CLASSES} classes.")
        if not all(0 < len(name) <= MAX_CLASS_NAME_LENGTH for name in self.classes):
            raise PathalError(f"A class name needs 1 to {MAX_CLASS_NAME_LENGTH} characters.")
        if len({name.casefold() for name in self.classes}) < len(self.classes):
            raise PathalError("Class names must differ by more than letter case.")
        return self

    @classmethod
    def from_text(cls, text: str, *, ordinal: bool = False) -> Self:
        """Read `isup`, or class names separated by commas, lowest grade first if `ordinal`."""
        if text.strip().casefold() == "isup":
            return cls(kind="isup", classes=tuple("012345"))
        classes = tuple(name.strip() for name in text.split(","))
        return cls(kind="ordinal" if ordinal else "nominal", classes=classes)

    @property
    def ordered(self) -> bool:
        return self.kind != "nominal"

    def parse(self, text: str) -> Label:
        wanted = text.strip().casefold()
        if self.kind == "isup":
            return _parse_isup(wanted)
        for index, name in enumerate(self.classes):
            if name.casefold() == wanted:
                return Label(index)
        raise PathalError(f"'{text}' is not one of the labels: {', '.join(self.classes)}.")


def _parse_isup(text: str) -> Label:
    compact = re.sub(r"\s", "", text)
    if compact in {"benign", "negative", "0+0"}:
        return Label(0)
    if compact in GRADE_GROUPS:
        return Label(GRADE_GROUPS[compact], gleason=compact)
    if compact in set("012345"):
        return Label(int(compact))
    raise PathalError(
        f"'{text}' is not an ISUP label. Write a Gleason score such as 3+4, "
        "a grade group from 1 to 5, or benign."
    )
