from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from sqlalchemy import ColumnElement, Label, func, select
from sqlalchemy.orm import aliased

from pathal.platform.listing import Listing, matching
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member
from pathal.platform.search import Search, mentioning
from pathal.study.labelling import queue
from pathal.study.labelling.marks import drawn_with_reading
from pathal.study.labelling.schemas import EntryRow, OwnHistoryRow, ReadingRow
from pathal.study.labelling.seats import may_answer
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    GivenAnswer,
    Outcome,
    Purpose,
    QueueEntry,
    Reading,
    Reason,
)
from pathal.study.models.questions import Question
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Patient, Slide


@dataclass(frozen=True)
class ReadingFilter:
    slide_id: UUID | None = None
    outcome: Outcome | None = None
    superseded: bool | None = None
    changeable: bool | None = None
    search: Search = None


def readings_table(project: Project, wanted: ReadingFilter | None = None) -> Listing[ReadingRow]:
    wanted = wanted or ReadingFilter()
    superseded = ~Reading.stands()
    set_aside = select(GivenAnswer).filter_by(reading_id=Reading.id, with_its_reader=True)
    query = (
        select(*Reading.__table__.c, Slide.file, Patient.identifier.label("patient"))
        .add_columns(User.name.label("reader"), superseded.label("superseded"))
        .add_columns((Reading.purpose == Purpose.REVIEW).label("in_review"), drawn_with_reading())
        .add_columns(set_aside.correlate(Reading).exists().label("set_aside"))
        .outerjoin_from(Reading, Slide)
        .outerjoin(Patient)
        .outerjoin(User, User.id == Reading.user_id)
        .where(Reading.project_id == project.id)
        .where(*matching((Reading.slide_id, wanted.slide_id), (Reading.outcome, wanted.outcome)))
        .where(*matching((superseded, wanted.superseded), (_changeable(), wanted.changeable)))
        .where(*mentioning(wanted.search, Slide.file, Patient.identifier, User.name))
        .order_by(Reading.id.desc())
    )
    return Listing("readings", ReadingRow, query)


def history_table(member: Member, wanted: ReadingFilter) -> Listing[OwnHistoryRow]:
    query = readings_table(member.project, wanted).query.where(Reading.user_id == member.user.id)
    return Listing("readings", OwnHistoryRow, query.add_columns(_changeable().label("changeable")))


def _changeable() -> ColumnElement[bool]:
    its_assignment = select(Assignment).join(QueueEntry).where(Assignment.takes_readings())
    return Reading.stands() & its_assignment.where(Assignment.id == Reading.assignment_id).exists()


@dataclass(frozen=True)
class EntryFilter:
    state: EntryState = EntryState.OPEN
    purpose: Purpose | None = None
    reason: Reason | None = None
    # What the overview counts: the usable slides that wait for readers, or reviewers, each once.
    waiting_for: Literal["grading", "review"] | None = None
    search: Search = None


def entries_table(project: Project, wanted: EntryFilter) -> Listing[EntryRow]:
    def assignments(state: AssignmentState, name: str) -> Label[int]:
        of_entry = Assignment.entry_id == QueueEntry.id
        return select(func.count()).where(of_entry, Assignment.state == state).label(name)

    person = aliased(User)
    named = select(person.name).where(person.id == QueueEntry.reader_id, may_answer(person.id))
    query = (
        select(*QueueEntry.__table__.c, Slide.file, Round.number.label("round"))
        .add_columns(Question.key.label("question"))
        .add_columns(assignments(AssignmentState.ANSWERED, "answers"))
        .add_columns(assignments(AssignmentState.DEFERRED, "deferrals"))
        .add_columns(named.label("reader"))
        .outerjoin_from(QueueEntry, Slide)
        .outerjoin(Question, Question.id == QueueEntry.question_id)
        .outerjoin(Round, Round.id == QueueEntry.round_id)
        .where(QueueEntry.project_id == project.id, QueueEntry.state == wanted.state)
        .where(*matching((QueueEntry.purpose, wanted.purpose), (QueueEntry.reason, wanted.reason)))
        .where(*mentioning(wanted.search, Slide.file, named.scalar_subquery()))
        .order_by(QueueEntry.position, QueueEntry.id)
    )
    if wanted.waiting_for:
        purposes = queue.GRADING if wanted.waiting_for == "grading" else queue.REVIEW
        firsts = queue.open_entries(project, *purposes).with_only_columns(func.min(QueueEntry.id))
        query = query.where(QueueEntry.id.in_(firsts.group_by(QueueEntry.slide_id).correlate(None)))
    return Listing("queue", EntryRow, query)
