"""From what a reader or a manifest says to the rows that keep it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pathal.core.errors import PathalError
from pathal.core.questions import ranges_by_label
from pathal.study.labelling.schemas import Answer
from pathal.study.models.labelling import GivenAnswer
from pathal.study.models.questions import Question
from pathal.study.questions.values import Meanings, Value

Values = dict[int, Value]  # By the question's id.


class Form:
    """A project's questions, the first question first."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self.first, *self.further = (Meanings(question) for question in questions)
        self._by_id = {each.question_id: each for each in [self.first, *self.further]}

    def read(self, answer: Answer) -> Values:
        label = Value() if answer.label is None else self.first.parse(answer.label)
        values = {self.first.question_id: label}
        by_key = {each.question.key: each for each in self.further}
        ranges = ranges_by_label(self.first.question.scheme).get(label.text or "", {})
        for key, given in answer.fields.items():
            if (meanings := by_key.get(key)) is None:
                raise PathalError(f"The project has no field '{key}'.")
            values[meanings.question_id] = meanings.of_field(given)
            allowed = ranges.get(key)
            if isinstance(given, float) and allowed and not allowed.holds(given):
                raise PathalError(
                    f"'{meanings.question.title}' cannot be {given:g} with this grade."
                )
        return values

    def of_stored(self, answers: Iterable[GivenAnswer]) -> Values:
        return {
            each.question_id: meanings.of_stored(each.class_id, each.value, each.gleason)
            for each in answers
            if (meanings := self._by_id.get(each.question_id))
        }

    def words(self, values: Mapping[int, Value]) -> dict[str, Any]:
        """A reading's `label`, `gleason` and `fields`."""
        label = values.get(self.first.question_id, Value())
        fields = {
            each.question.key: each.as_field(values[each.question_id])
            for each in self.further
            if each.question_id in values
        }
        return {"label": label.text, "gleason": label.gleason, "fields": fields}


def answer_rows(values: Mapping[int, Value]) -> list[dict[str, Any]]:
    """Of `GivenAnswer`, but for the reading's id."""
    return [
        {
            "question_id": question_id,
            "class_id": value.class_id,
            "value": None if value.class_id else value.text,
            "gleason": value.gleason,
        }
        for question_id, value in values.items()
    ]
