"""Label schemes, and the one place where text becomes a label."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain, count
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from pathal.core.errors import PathalError

MAX_CLASSES = 100
MAX_CLASS_NAME_LENGTH = 80

GRADE_GROUPS = {
    "3+3": 1, "3+4": 2, "4+3": 3, "4+4": 4, "3+5": 4, "5+3": 4, "4+5": 5, "5+4": 5, "5+5": 5,
}  # fmt: skip
BENIGN_NAMES = {"benign", "negative"}

_GROUP_PREFIX = r"(?:isup(?:gradegroup|grade|group|gg)?|(?:gleason)?(?:grade)?group|gg)"
_GROUP = re.compile(rf"{_GROUP_PREFIX}?([0-5])")
_SCORE_WITH_GROUP = re.compile(rf"(?P<score>.+?)[,;(/](?P<group>{_GROUP_PREFIX}[0-5])\)?")
_GROUP_WITH_SCORE = re.compile(
    rf"(?P<group>{_GROUP_PREFIX}[0-5])(?:(\()|[,;/])(?P<score>.+)(?(2)\))"
)


@dataclass(frozen=True)
class Label:
    """A class's position in its scheme. Groups 4 and 5 do not map back, so patterns are kept."""

    index: int
    gleason: str | None = None


class LabelScheme(BaseModel, frozen=True):
    kind: Literal["isup", "ordinal", "nominal"]
    classes: tuple[str, ...]
    # A manifest or an unsent answer may be older than a renaming or a merge.
    former_names: SkipJsonSchema[tuple[tuple[str, int], ...]] = Field(default=(), exclude=True)

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if not 2 <= len(self.classes) <= MAX_CLASSES:
            raise PathalError(f"A label scheme needs between 2 and {MAX_CLASSES} classes.")
        if not all(0 < len(name) <= MAX_CLASS_NAME_LENGTH for name in self.classes):
            raise PathalError(f"A class name needs 1 to {MAX_CLASS_NAME_LENGTH} characters.")
        if len({_class_key(name) for name in self.classes}) < len(self.classes):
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
        if self.kind == "isup":
            return _parse_isup(text)
        wanted = _class_key(text)
        for name, index in chain(zip(self.classes, count()), self.former_names):
            if _class_key(name) == wanted:
                return Label(index)
        raise PathalError(f"'{text}' is not one of the labels: {', '.join(self.classes)}.")

    def describe(self) -> str:
        if self.kind == "isup":
            return "ISUP grade groups"
        if self.ordered:
            return f"ordered grades: {' < '.join(self.classes)}"
        return f"unordered classes: {', '.join(self.classes)}"


def infer_scheme(texts: Iterable[str]) -> LabelScheme | None:
    """Guess the scheme from a cohort's labels. None if there are fewer than two classes."""
    spellings: dict[str, str] = {}
    for text in texts:
        spellings.setdefault(_class_key(text), text.strip())
    if spellings.keys() == set("012345") or any(map(_is_plainly_isup, spellings)):
        return LabelScheme.from_text("isup")
    if len(spellings) < 2:
        return None
    if len(spellings) > MAX_CLASSES:
        raise PathalError(
            f"The labels have {len(spellings)} different values, and a scheme has at most "
            f"{MAX_CLASSES}. Choose the right column.",
            hint="That is --column label=HEADING.",
        )
    order = _grade_order(spellings.keys())
    classes = tuple(spellings[key] for key in order or sorted(spellings))
    return LabelScheme(kind="ordinal" if order else "nominal", classes=classes)


def parse_gleason(score: str, *, group: Label | None = None) -> Label:
    """Read a Gleason score, and check it against the grade `group` given beside it."""
    readings = _read_gleason(_compact(score))
    if not readings:
        raise PathalError(f"'{score}' is not a Gleason score. Write both patterns, such as 3+4.")
    if group is None:
        return _only_reading(readings, score)
    agreeing = [
        reading
        for reading in readings
        if reading.index == group.index and group.gleason in {None, reading.gleason}
    ]
    if not agreeing:
        raise PathalError(
            f"Gleason {score} contradicts grade group {group.index}. Correct one of the two."
        )
    return _only_reading(agreeing, score)


def _parse_isup(text: str) -> Label:
    compact = _compact(text)
    if group := _GROUP.fullmatch(compact):
        return Label(int(group[1]))
    if both := _SCORE_WITH_GROUP.fullmatch(compact) or _GROUP_WITH_SCORE.fullmatch(compact):
        return parse_gleason(both["score"], group=_parse_isup(both["group"]))
    if readings := _read_gleason(compact):
        return _only_reading(readings, text)
    raise PathalError(
        f"'{text}' is not an ISUP label. Write a Gleason score such as 3+4, "
        "a grade group from 1 to 5, or benign."
    )


def _read_gleason(compact: str) -> list[Label]:
    """Every label that the score could mean: a bare sum stands for several pairs of patterns."""
    if compact in BENIGN_NAMES | {"0", "0+0", "0+0=0"}:
        return [Label(0)]
    score = re.sub(r"^(gleasonscore|gleason|gs)", "", compact)
    readings = []
    for patterns, group in GRADE_GROUPS.items():
        total = int(patterns[0]) + int(patterns[2])
        forms = (patterns, f"{total}", f"{patterns}={total}", f"{total}({patterns})")
        if score in {*forms, f"{patterns}({total})", f"{total}={patterns}"}:
            readings.append(Label(group, patterns))
    return readings


def _only_reading(readings: list[Label], text: str) -> Label:
    if len({reading.index for reading in readings}) > 1:
        raise PathalError(
            f"'{text}' is ambiguous: Gleason 7 is grade group 2 as 3+4, and 3 as 4+3. "
            "Write the patterns."
        )
    return readings[0] if len(readings) == 1 else Label(readings[0].index)


def _class_key(text: str) -> str:
    """Ignore letter case, spacing, and the `.0` that a data frame adds to whole numbers."""
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(\d+)[.,]0+$", r"\1", key)


def _compact(text: str) -> str:
    return re.sub(r"(?<!\d)[\s_:]|[\s_:](?!\d)", "", _class_key(text))


def _is_plainly_isup(key: str) -> bool:
    return re.search(r"[345]\+[345]|^(gg|isup|gradegroup)[1-5]$", _compact(key)) is not None


def _grade_order(keys: Collection[str]) -> list[str]:
    """Order three or more names that differ only by a number, after a benign class if any."""
    benign = [key for key in keys if key in BENIGN_NAMES | {"normal"}]
    graded = [re.fullmatch(r"(\D*)(\d+)(\D*)", key) for key in keys if key not in benign]
    numbered = [match for match in graded if match]
    stems = {(match[1], match[3]) for match in numbered}
    if len(keys) < 3 or len(benign) > 1 or len(numbered) < len(graded) or len(stems) > 1:
        return []
    return benign + [match[0] for match in sorted(numbered, key=lambda match: int(match[2]))]


class ClassTitles(BaseModel):
    full: str
    short: str = Field(description="For axes and other tight places.")
    exported: str = Field(description="In the report and in GeoJSON, where no screen explains it.")


def class_titles(scheme: LabelScheme, label: str) -> ClassTitles:
    """As people say it. ISUP's classes are stored as "0" to "5"."""
    if scheme.kind == "isup" and label != "0":
        return ClassTitles(
            full=f"Grade group {label}", short=f"GG {label}", exported=f"ISUP {label}"
        )
    title = "Benign" if scheme.kind == "isup" else label
    return ClassTitles(full=title, short=title, exported=title)


def class_name(scheme: LabelScheme, label: str) -> str:
    return class_titles(scheme, label).exported


def class_names(scheme: LabelScheme) -> list[str]:
    return [class_name(scheme, label) for label in scheme.classes]
