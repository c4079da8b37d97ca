"""How often reviewers overturn each reader's answers, and into what.

Reviewers see mostly labels that are in doubt, so the share among those says little of the rest.
The slides that are drawn to be read twice are a fair sample: there every disagreement is reviewed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import Field
from sqlalchemy import select

from pathal.core.intervals import wilson_rate
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    GivenAnswer,
    Purpose,
    QueueEntry,
    Reading,
)
from pathal.study.models.questions import Question
from pathal.study.models.reviews import Review


class Share(Output):
    """Wilson's 95% interval reaches from no unsettled answer being overturned to all of them."""

    overturned: int
    of: int
    unsettled: int = Field(description="Of those, the ones that differ and have no verdict.")
    value: float | None = Field(description="Null while any is unsettled.")
    low: float
    high: float


class Confusion(Output):
    said: str
    ruled: str
    share: Share = Field(description="Of the reader's reviewed answers that said this class.")


class ReaderRecord(Output):
    name: str
    answers: int
    set_aside: int = Field(description="Readings that an admin has set aside as this reader's.")
    of_reviewed: Share | None = Field(description="Not their error rate: most were in doubt.")
    of_double_read: Share | None = Field(description="A random sample of their answers.")
    confusions: list[Confusion] = Field(description="The most frequent first.")


@dataclass
class _Answer:
    """A reader's answer to one assignment: the last that a verdict judged, or else the last."""

    reader: str
    entry_id: int
    said: str | None
    drawn: bool
    set_aside: bool
    counts: bool
    judged: bool
    ruled: str | None  # None too where the reviewer excluded the slide.


def reader_records(session: Session, question: Question) -> list[ReaderRecord]:
    by_reader = defaultdict[str, list[_Answer]](list)
    by_entry = defaultdict[int, list[_Answer]](list)
    for answer in _answers(session, question):
        by_reader[answer.reader].append(answer)
        by_entry[answer.entry_id].append(answer)
    return [_record(name, by_reader[name], by_entry) for name in sorted(by_reader)]


def _record(name: str, own: Sequence[_Answer], by_entry: dict[int, list[_Answer]]) -> ReaderRecord:
    graded = [each for each in own if each.said]
    reviewed = [each for each in graded if each.ruled]
    said = Counter(each.said for each in reviewed)
    pairs = Counter((each.said, each.ruled) for each in reviewed if each.said != each.ruled)
    drawn = Counter(_fate(each, by_entry[each.entry_id]) for each in graded if each.drawn)
    sampled = drawn.total() - drawn[None]
    return ReaderRecord(
        name=name,
        answers=len(graded),
        set_aside=sum(each.set_aside for each in own),
        of_reviewed=_share(pairs.total(), len(reviewed)),
        of_double_read=_share(drawn["overturned"], sampled, drawn["unsettled"]),
        confusions=[
            Confusion(said=first, ruled=second, share=_share(count, said[first]))
            for (first, second), count in pairs.most_common()
        ],
    )


def _fate(answer: _Answer, of_its_entry: Sequence[_Answer]) -> str | None:
    """None if it was compared with no other answer, or the slide was excluded.

    One whose reader was set aside serves until it is replaced, or only disputes would be left.
    """
    rest = [each for each in of_its_entry if each is not answer]
    counting = {each.said for each in rest if each.counts}
    others = counting or {each.said for each in rest if each.set_aside}
    if not others or (answer.judged and not answer.ruled):
        return None
    if answer.ruled:
        return "upheld" if answer.ruled == answer.said else "overturned"
    return "upheld" if others == {answer.said} else "unsettled"


def _share(overturned: int, of: int, unsettled: int = 0) -> Share | None:
    if not of:
        return None
    return Share(
        overturned=overturned,
        of=of,
        unsettled=unsettled,
        value=None if unsettled else overturned / of,
        low=wilson_rate(overturned, of).low,
        high=wilson_rate(overturned + unsettled, of).high,
    )


def _answers(session: Session, question: Question) -> Iterator[_Answer]:
    """In today's classes. A correction after a verdict does not hide that it was overturned."""
    names = {key: now.name for key, now in question.classes_now.items()}
    reviews = select(Review.user_id, Review.class_id, Review.judged_reading_ids).order_by(Review.id)
    verdicts = {
        reading_id: review
        for review in session.execute(reviews.filter_by(question_id=question.id, set_aside=False))
        for reading_id in review.judged_reading_ids
    }
    aside = select(Assignment.entry_id).filter_by(state=AssignmentState.SET_ASIDE).correlate(None)
    was_finished = (QueueEntry.state != EntryState.OPEN) | QueueEntry.id.in_(aside)
    drawn = QueueEntry.double_read & was_finished
    readings = (
        select(Reading.id, Reading.user_id, Reading.assignment_id, User.name, Assignment.entry_id)
        .add_columns(GivenAnswer.class_id, GivenAnswer.set_aside, Assignment.state)
        .add_columns(drawn.label("drawn"), Reading.stands().label("stands"))
        .join_from(Reading, GivenAnswer)
        .join(User, User.id == Reading.user_id)
        .join(Assignment, Assignment.id == Reading.assignment_id)
        .join(QueueEntry, QueueEntry.id == Assignment.entry_id)
        .where(GivenAnswer.question_id == question.id, Reading.purpose == Purpose.GRADING)
        .where(Assignment.state.in_((AssignmentState.ANSWERED, AssignmentState.SET_ASIDE)))
        .order_by(Reading.id)
    )
    found: dict[int, _Answer] = {}
    for row in session.execute(readings):
        verdict = verdicts.get(row.id)
        verdict = verdict if verdict and verdict.user_id != row.user_id else None
        if verdict or (row.stands and row.assignment_id not in found):
            found[row.assignment_id] = _Answer(
                reader=row.name,
                entry_id=row.entry_id,
                said=names.get(row.class_id),
                drawn=row.drawn,
                set_aside=row.state == AssignmentState.SET_ASIDE,
                counts=not row.set_aside,
                judged=verdict is not None,
                ruled=names.get(verdict.class_id) if verdict else None,
            )
    return iter(found.values())
