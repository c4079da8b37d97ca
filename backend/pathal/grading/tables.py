from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from sqlalchemy import ColumnElement, Label, func, select

from pathal.accounts.models import User
from pathal.exports.tables import Table, matching, mentioning
from pathal.grading import queue
from pathal.grading.models import (
    Assignment,
    AssignmentState,
    EntryState,
    Outcome,
    Purpose,
    QueueEntry,
    Reading,
    Reason,
)
from pathal.grading.schemas import EntryRow, OwnHistoryRow, ReadingRow
from pathal.projects.models import Project
from pathal.projects.service import Member
from pathal.rounds.models import Round
from pathal.schemas import Search
from pathal.slides.models import Patient, Slide


@dataclass(frozen=True)
class ReadingFilter:
    slide_id: UUID | None = None
    outcome: Outcome | None = None
    superseded: bool | None = None
    changeable: bool | None = None
    search: Search = None


def readings_table(project: Project, wanted: ReadingFilter | None = None) -> Table[ReadingRow]:
    wanted = wanted or ReadingFilter()
    superseded = ~Reading.stands()
    query = (
        select(*Reading.__table__.c, Slide.file, Patient.identifier.label("patient"))
        .add_columns(User.name.label("reader"), superseded.label("superseded"))
        .add_columns((Reading.purpose == Purpose.REVIEW).label("in_review"))
        .outerjoin_from(Reading, Slide)
        .outerjoin(Patient)
        .outerjoin(User, User.id == Reading.user_id)
        .where(Reading.project_id == project.id)
        .where(*matching((Reading.slide_id, wanted.slide_id), (Reading.outcome, wanted.outcome)))
        .where(*matching((superseded, wanted.superseded), (_changeable(), wanted.changeable)))
        .where(*mentioning(wanted.search, Slide.file, Patient.identifier, User.name))
        .order_by(Reading.id.desc())
    )
    return Table("readings", ReadingRow, query)


def history_table(member: Member, wanted: ReadingFilter) -> Table[OwnHistoryRow]:
    query = readings_table(member.project, wanted).query.where(Reading.user_id == member.user.id)
    return Table("readings", OwnHistoryRow, query.add_columns(_changeable().label("changeable")))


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


def entries_table(project: Project, wanted: EntryFilter) -> Table[EntryRow]:
    def assignments(state: AssignmentState, name: str) -> Label[int]:
        of_entry = Assignment.entry_id == QueueEntry.id
        return select(func.count()).where(of_entry, Assignment.state == state).label(name)

    query = (
        select(*QueueEntry.__table__.c, Slide.file, Round.number.label("round"))
        .add_columns(assignments(AssignmentState.ANSWERED, "answers"))
        .add_columns(assignments(AssignmentState.DEFERRED, "deferrals"))
        .outerjoin_from(QueueEntry, Slide)
        .outerjoin(Round, Round.id == QueueEntry.round_id)
        .where(QueueEntry.project_id == project.id, QueueEntry.state == wanted.state)
        .where(*matching((QueueEntry.purpose, wanted.purpose), (QueueEntry.reason, wanted.reason)))
        .where(*mentioning(wanted.search, Slide.file))
        .order_by(QueueEntry.position, QueueEntry.id)
    )
    if wanted.waiting_for:
        purposes = queue.GRADING if wanted.waiting_for == "grading" else queue.REVIEW
        firsts = queue.open_entries(project, *purposes).with_only_columns(func.min(QueueEntry.id))
        query = query.where(QueueEntry.id.in_(firsts.group_by(QueueEntry.slide_id).correlate(None)))
    return Table("queue", EntryRow, query)
