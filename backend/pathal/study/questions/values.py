"""What an answer means, and when two agree."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from pathal.core.errors import PathalError
from pathal.core.questions import FLAG_SCHEME, FieldValue
from pathal.study.models.questions import Question

_USUAL_TOLERANCE = 0.2  # Of the larger number.


class Value(NamedTuple):
    """In today's words. All three are None where a slide was left without a grade."""

    text: str | None = None
    gleason: str | None = None
    class_id: int | None = None


class Meanings:
    """A question, ready to read many answers."""

    def __init__(self, question: Question) -> None:
        self.question, self.question_id, self.kind = question, question.id, question.kind
        self._scheme = question.scheme if question.scheme_kind else None
        self._ids = question.class_ids
        self._now = {key: (now.name, now.id) for key, now in question.classes_now.items()}

    def of_stored(self, class_id: int | None, text: str | None, gleason: str | None) -> Value:
        if class_id is None:
            return Value(text)
        name, class_id = self._now[class_id]
        return Value(name, gleason, class_id)

    def of_field(self, given: FieldValue) -> Value:
        """As a reading's `fields` have it."""
        question = self.question
        if not isinstance(given, {"number": float, "flag": bool}.get(question.kind, str)):
            raise PathalError(f"'{question.title}' takes a {question.kind}.")
        return self.parse(FLAG_SCHEME.classes[given] if isinstance(given, bool) else str(given))

    def as_field(self, value: Value) -> FieldValue:
        assert value.text is not None
        if self.kind == "flag":
            return value.text == "yes"
        return float(value.text) if self.kind == "number" else value.gleason or value.text

    def parse(self, text: str) -> Value:
        if self._scheme:
            label = self._scheme.parse(text)
            return Value(self._scheme.classes[label.index], label.gleason, self._ids[label.index])
        return Value(_in_digits(self._number(text)) if self.kind == "number" else text)

    def agreed(self, values: Sequence[Value]) -> Value | None:
        """None if they differ. Numbers give their mean, and of texts the last one stands."""
        question, last = self.question, values[-1]
        if self.kind == "text" or len(values) == 1:
            return last
        if self.kind == "number":
            numbers = [float(value.text or 0) for value in values]
            usual = _USUAL_TOLERANCE * max(map(abs, numbers))
            allowed = usual if question.tolerance is None else question.tolerance
            agree = round(max(numbers) - min(numbers), 9) <= round(allowed, 9)
            return Value(_in_digits(fmean(numbers))) if agree else None
        if any(value.class_id != last.class_id for value in values):
            return None
        # 4+4 and 3+5 agree on the grade group but give no agreed score.
        scores = {value.gleason for value in values} - {None}
        return last._replace(gleason=scores.pop() if len(scores) == 1 else None)

    def spread(self, values: Sequence[Value]) -> float:
        """How far apart they are, from 0 to 1. A half, where that cannot be said."""
        ranks = {self._ids.index(value.class_id) for value in values if value.class_id}
        if not (self._scheme and self._scheme.ordered) or len(ranks) < 2:
            return 0.5
        return (max(ranks) - min(ranks)) / (len(self._ids) - 1)

    def _number(self, text: str) -> float:
        question = self.question
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not abs(number) < 1e15:
            raise PathalError(f"'{question.title}' takes a number, and '{text}' is none.")
        if question.minimum is not None and number < question.minimum:
            raise PathalError(f"'{question.title}' cannot be below {question.minimum:g}.")
        if question.maximum is not None and number > question.maximum:
            raise PathalError(f"'{question.title}' cannot be above {question.maximum:g}.")
        return number


def _in_digits(number: float) -> str:
    return f"{number:.15g}"
