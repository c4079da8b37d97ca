"""What readers said first, and blind. No later word counts towards a sample's result."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, select

from pathal.platform.database import Session
from pathal.study.models.draws import Sample, SampleItem
from pathal.study.models.labelling import (
    NO_ANSWER,
    Assignment,
    GivenAnswer,
    Outcome,
    Purpose,
    QueueEntry,
    Reading,
)
from pathal.study.models.questions import Question


class Vote(NamedTuple):
    entry_id: int
    answers_needed: int
    class_id: int | None  # As it is today. None: they gave no grade, or asked for another opinion.


@dataclass
class FirstAnswers:
    """About one slide, oldest first."""

    readers: list[Vote] = field(default_factory=list)
    reviewers: list[Vote] = field(default_factory=list)  # Given before they saw any evidence.

    @property
    def of_first_request(self) -> list[Vote]:
        return [vote for vote in self.readers if vote.entry_id == self.readers[0].entry_id]

    @property
    def reference(self) -> int | None:
        """The class by the project's own way of reading, or None while there is none."""
        return self._settle(self.of_first_request)

    @property
    def on_second_look(self) -> int | None:
        """The class by two people or more, whenever they were asked."""
        return self._settle(self.readers) if len(self.readers + self.reviewers) > 1 else None

    def _settle(self, votes: Sequence[Vote]) -> int | None:
        classes = {vote.class_id for vote in votes}
        if len(classes) == 1 and None not in classes and len(votes) >= votes[0].answers_needed:
            return classes.pop()
        return self.reviewers[0].class_id if votes and self.reviewers else None


def answers_to(session: Session, sample: Sample) -> dict[UUID, FirstAnswers]:
    drawn = select(SampleItem.slide_id).filter_by(sample_id=sample.id)
    since_the_draw = Reading.slide_id.in_(drawn), Reading.created_at >= sample.created_at
    return first_answers(session, sample.round.question, *since_the_draw)


def first_answers(
    session: Session, question: Question, *conditions: ColumnElement[bool]
) -> dict[UUID, FirstAnswers]:
    """A slide with none gets an empty record. Conditions are on the reading or its queue entry."""
    answers = session.execute(
        select(Reading.assignment_id, Reading.slide_id, Reading.purpose, Reading.outcome)
        .add_columns(Reading.blind, GivenAnswer.class_id, GivenAnswer.set_aside)
        .add_columns(Assignment.entry_id, QueueEntry.answers_needed)
        .join_from(Reading, GivenAnswer)
        .join(Assignment, Assignment.id == Reading.assignment_id)
        .join(QueueEntry, QueueEntry.id == Assignment.entry_id)
        .where(GivenAnswer.question_id == question.id, Reading.purpose != Purpose.STUDY)
        .where(Reading.outcome.not_in(NO_ANSWER), *conditions)
        .order_by(Reading.id)
    ).all()
    today = question.classes_now
    passed = {answer.assignment_id for answer in answers if answer.set_aside}
    found = defaultdict[UUID, FirstAnswers](FirstAnswers)
    for answer in answers:
        if answer.blind and answer.assignment_id not in passed:
            is_grade = answer.outcome == Outcome.GRADED and answer.class_id
            class_id = today[answer.class_id].id if is_grade else None
            of_slide = found[answer.slide_id]
            votes = of_slide.reviewers if answer.purpose == Purpose.REVIEW else of_slide.readers
            votes.append(Vote(answer.entry_id, answer.answers_needed, class_id))
        passed.add(answer.assignment_id)
    return found
