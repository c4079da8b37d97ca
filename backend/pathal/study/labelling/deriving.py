"""A label: a reviewer's verdict, else the readers' agreed answer, else the imported one.

A verdict holds until an answer that it did not judge contradicts it. The label is then disputed.
"""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from pathal.study.models.labelling import Outcome
from pathal.study.models.labels import LabelSource, LabelState
from pathal.study.questions.values import Meanings, Value


class Said(NamedTuple):
    """One answer. Only the first question's can have another outcome than `graded`."""

    reading_id: int
    slide_id: UUID
    user_id: int | None  # None: imported.
    outcome: Outcome
    value: Value


class Ruled(NamedTuple):
    """A verdict. One that excludes has no value."""

    value: Value | None
    judged: Sequence[Said]


class CurrentLabel(NamedTuple):
    state: LabelState
    source: LabelSource | None = None
    label: str | None = None
    gleason: str | None = None


UNLABELLED = CurrentLabel(LabelState.UNLABELLED)
DISPUTED = CurrentLabel(LabelState.DISPUTED)


def derive(meanings: Meanings, answers: Sequence[Said], verdict: Ruled | None) -> CurrentLabel:
    """`answers` are those that count, oldest first."""
    if verdict is None:
        return _of_answers(meanings, answers)
    if _is_contested(meanings, verdict, answers):
        return DISPUTED
    if verdict.value is None:
        return CurrentLabel(LabelState.EXCLUDED, LabelSource.REVIEW)
    return CurrentLabel(LabelState.LABELLED, LabelSource.REVIEW, *verdict.value[:2])


def deciding(answers: Sequence[Said]) -> Sequence[Said]:
    """Each reader's last word, since nobody is in dispute with themselves; else the imported."""
    return list({each.user_id: each for each in answers if each.user_id}.values()) or answers


def _of_answers(meanings: Meanings, answers: Sequence[Said]) -> CurrentLabel:
    if not (answers := deciding(answers)):
        return UNLABELLED
    source = LabelSource.READERS if answers[0].user_id else LabelSource.IMPORTED
    outcome = answers[0].outcome
    if outcome == Outcome.SECOND_OPINION or any(each.outcome != outcome for each in answers):
        return DISPUTED
    if outcome != Outcome.GRADED:
        return CurrentLabel(LabelState(outcome.value), source)
    value = meanings.agreed([each.value for each in answers])
    return CurrentLabel(LabelState.LABELLED, source, *value[:2]) if value else DISPUTED


def _is_contested(meanings: Meanings, verdict: Ruled, answers: Sequence[Said]) -> bool:
    """Saying again what the reviewer overruled, perhaps with another comment, is nothing new."""
    heard = {(each.user_id, each.outcome, each.value.text) for each in verdict.judged}

    def contradicts(said: Said) -> bool:
        if verdict.value is None or said.value.text is None:
            same = verdict.value is None and said.value.text is None
            return said.outcome == Outcome.SECOND_OPINION or not same
        return meanings.agreed([said.value, verdict.value]) is None

    return any(
        contradicts(each)
        for each in answers
        if (each.user_id, each.outcome, each.value.text) not in heard
    )
