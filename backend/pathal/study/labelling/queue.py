"""Putting slides in the queue, and leasing them to readers. Callers hold the project's lock."""

import random
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    ScalarSelect,
    Select,
    and_,
    case,
    exists,
    false,
    func,
    or_,
    select,
)
from sqlalchemy.orm import aliased

from pathal.core.errors import ConflictError
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Membership, Project, Role
from pathal.platform.projects import Member
from pathal.study.cohort.counting import NOT_READY
from pathal.study.labelling.schemas import QueueStatus
from pathal.study.labelling.whole_cases import preferences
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
from pathal.study.models.slides import Slide

# A study's slides are mixed into the grading queue, so that readers cannot tell them apart.
GRADING = (Purpose.GRADING, Purpose.STUDY)
REVIEW = (Purpose.REVIEW,)
LEASED_AT_ONCE = 2


def new_entry(
    project: Project,
    slide_id: UUID,
    reason: Reason,
    position: float,
    round_id: int | None = None,
    answers_needed: int = 1,
    *,
    question: Question | None = None,
) -> QueueEntry:
    """A review needs its `question`. With one, a reading must answer it, and can come from
    someone who has read the slide before but has no answer to it.
    """
    return QueueEntry(
        project_id=project.id,
        slide_id=slide_id,
        round_id=round_id,
        question_id=question and question.id,
        purpose=reason.purpose,
        reason=reason,
        position=position,
        answers_needed=answers_needed,
    )


def grading_entry(
    project: Project,
    slide_id: UUID,
    reason: Reason,
    round_id: int | None,
    rng: random.Random,
    question: Question | None = None,
) -> QueueEntry:
    """At a random place, so that the order says nothing of why a slide was chosen."""
    options = project.options
    double_read = options.readings_per_slide > 1 or rng.random() < options.double_read_share
    needed = max(options.readings_per_slide, 2 if double_read else 1)
    entry = new_entry(project, slide_id, reason, rng.random(), round_id, needed, question=question)
    entry.double_read = double_read
    return entry


def open_entries(
    project: Project, *purposes: Purpose, with_imageless: bool = False
) -> Select[QueueEntry]:
    """A slide that cannot be used, or has no image yet, keeps its place and waits unseen."""
    waits = NOT_READY if with_imageless else NOT_READY | (Slide.has_image == false())
    unusable = exists().where(Slide.id == QueueEntry.slide_id, Slide.project == project, waits)
    return select(QueueEntry).where(
        QueueEntry.project_id == project.id,
        QueueEntry.state == EntryState.OPEN,
        QueueEntry.purpose.in_(purposes),
        ~unusable.correlate(QueueEntry),
    )


def queued_slides(session: Session, project: Project, *purposes: Purpose) -> set[UUID]:
    entries = open_entries(project, *purposes, with_imageless=True)
    return set(session.scalars(entries.with_only_columns(QueueEntry.slide_id)))


def queue_length(session: Session, project: Project, *purposes: Purpose) -> int:
    slides = func.count(QueueEntry.slide_id.distinct())
    return session.scalars(open_entries(project, *purposes).with_only_columns(slides)).one()


def lease(session: Session, member: Member, purposes: Sequence[Purpose]) -> list[Assignment]:
    """The member's present slide and the one after it, renewed or newly leased."""
    entries = open_entries(member.project, *purposes)
    held = session.scalars(
        entries.with_only_columns(Assignment)
        .join(QueueEntry)
        .where(Assignment.user_id == member.user.id, Assignment.state == AssignmentState.OPEN)
        .where(or_(Assignment.lease_expires_at > now(), _has_free_seat()))
        .order_by(Assignment.id)
        .limit(LEASED_AT_ONCE)
    )
    assignments = list(held)
    for assignment in assignments:
        assignment.lease_expires_at = lease_end(session)
    available = entries.where(~_has_seen(member, purposes), _has_free_seat())
    first = available.order_by(QueueEntry.position).limit(1)
    # One at a time, because a slide can be in the queue twice.
    choices = [first.where(each) for each in preferences(member)]
    while len(assignments) < LEASED_AT_ONCE and (
        entry := next(filter(None, map(session.scalar, choices)), None)
    ):
        assignment = Assignment(
            entry=entry,
            slide_id=entry.slide_id,
            user_id=member.user.id,
            lease_expires_at=lease_end(session),
        )
        session.add(assignment)
        assignments.append(assignment)
    session.flush()
    return assignments


def renew(session: Session, assignment: Assignment) -> None:
    seat_is_free = select(_has_free_seat()).where(QueueEntry.id == assignment.entry_id)
    if assignment.lease_expires_at <= now() and not session.scalar(seat_is_free):
        raise ConflictError("Another reader has this slide now. Your answer will still be kept.")
    assignment.lease_expires_at = lease_end(session)


def lease_end(session: Session) -> datetime:
    return now() + timedelta(seconds=session.settings.lease_seconds)


def settle(session: Session, entry: QueueEntry) -> None:
    """An entry is done with all its answers, or once a reader leaves the slide to a reviewer."""
    if entry.state == EntryState.WITHDRAWN:
        return
    referral = (
        select(Reading.id)
        .join(Assignment)
        .where(Assignment.entry_id == entry.id, Reading.purpose == Purpose.GRADING)
        .where(Reading.outcome == Outcome.SECOND_OPINION, Reading.stands())
    )
    done = _answers(session, entry) >= entry.answers_needed or session.scalar(referral)
    entry.state = EntryState.DONE if done else EntryState.OPEN


def reopen(session: Session, entry: QueueEntry) -> None:
    """Ask for one more answer at least. Those that an admin stopped waiting for are not needed."""
    still_needed = 0 if entry.state == EntryState.WITHDRAWN else entry.answers_needed
    entry.answers_needed = max(still_needed, _answers(session, entry) + 1)
    entry.state = EntryState.OPEN


def _answers(session: Session, entry: QueueEntry) -> int:
    answered = Assignment.entry_id == entry.id, Assignment.state == AssignmentState.ANSWERED
    return session.scalars(select(func.count()).where(*answered)).one()


def status(session: Session, member: Member, purposes: Sequence[Purpose]) -> QueueStatus:
    """Every open entry is counted once, from this member's side."""
    mine = exists().where(
        Assignment.entry_id == QueueEntry.id, Assignment.user_id == member.user.id
    )
    deferred = mine.where(Assignment.state == AssignmentState.DEFERRED)
    started = mine.where(Assignment.state == AssignmentState.OPEN)
    leased = started.where(Assignment.lease_expires_at > now())
    eligible = or_(started, ~_has_seen(member, purposes))
    available = or_(leased, and_(eligible, _has_free_seat()))
    untouched = ~exists().where(Assignment.slide_id == QueueEntry.slide_id)
    standing = case(
        (untouched, "available"),  # Most are, and for them the tests below are not run.
        (deferred, "deferred_by_you"),
        (available, "available"),
        (eligible, "with_other_readers"),
        else_="need_another_reader",
    )
    entries = open_entries(member.project, *purposes).with_only_columns(
        standing.label("standing"), maintain_column_froms=True
    )
    counted = entries.subquery().c.standing
    found = session.execute(select(counted, func.count().label("entries")).group_by(counted))
    counts = {row.standing: row.entries for row in found}
    return QueueStatus(**{name: counts.get(name, 0) for name in QueueStatus.model_fields})


def _has_free_seat() -> ColumnElement[bool]:
    return _seats_taken() < QueueEntry.answers_needed


def _seats_taken() -> ScalarSelect[int]:
    other = aliased(Assignment)
    leased = and_(
        other.state == AssignmentState.OPEN, other.lease_expires_at > now(), _may_answer(other)
    )
    return (
        select(func.count())
        .where(other.entry_id == QueueEntry.id, (other.state == AssignmentState.ANSWERED) | leased)
        .correlate(QueueEntry)
        .scalar_subquery()
    )


def _may_answer(assignment: type[Assignment]) -> ColumnElement[bool]:
    """A lease holds a slide only for someone who still has the access to answer it."""
    has_role = exists().where(
        Membership.project_id == QueueEntry.project_id,
        Membership.user_id == User.id,
        (Membership.role != Role.PATHOLOGIST) | (QueueEntry.purpose != Purpose.REVIEW),
    )
    return (
        exists()
        .where(User.id == assignment.user_id, User.active)
        .where(User.is_admin | has_role.correlate_except(Membership))
        .correlate_except(User)
    )


def _has_seen(member: Member, purposes: Sequence[Purpose]) -> ColumnElement[bool]:
    """Nobody answers a question twice about a slide, or, unless allowed, reviews themselves."""
    earlier, its_entry = aliased(Assignment), aliased(QueueEntry)
    answered = earlier.state == AssignmentState.ANSWERED
    if Purpose.REVIEW in purposes:
        own_reading = answered & (its_entry.purpose == Purpose.GRADING)
        barred = false() if member.project.options.allow_self_review else own_reading
        seen = (its_entry.id == QueueEntry.id) | barred
    else:
        has_its_answer = exists().where(
            Reading.assignment_id == earlier.id,
            Reading.stands(),
            GivenAnswer.reading_id == Reading.id,
            GivenAnswer.question_id == QueueEntry.question_id,
            ~GivenAnswer.set_aside,
        )
        said = QueueEntry.question_id.is_(None) | has_its_answer.correlate(earlier, QueueEntry)
        seen = (answered & said) | (its_entry.state == EntryState.OPEN)
    return (
        exists()
        .where(earlier.slide_id == QueueEntry.slide_id, earlier.user_id == member.user.id)
        .where(its_entry.id == earlier.entry_id, seen)
        .correlate(QueueEntry)
    )
