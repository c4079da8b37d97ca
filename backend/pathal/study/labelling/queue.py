"""Putting slides in the queue, and leasing them to readers. Callers hold the project's lock."""

import random
from collections.abc import Callable, Hashable, Sequence
from datetime import datetime, timedelta
from threading import Lock
from typing import TypeVar
from uuid import UUID

from cachetools import LRUCache, cached
from sqlalchemy import ColumnElement, Select, case, exists, false, func, select, true

from pathal.core.errors import ConflictError
from pathal.platform.columns import now
from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member
from pathal.study.cohort.counting import NOT_READY
from pathal.study.labelling.schemas import QueueStatus
from pathal.study.labelling.seats import NOW, Seats
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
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

_Built = TypeVar("_Built")
_Builder = Callable[[Member, Sequence[Purpose]], _Built]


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
    unusable = exists().where(
        Slide.id == QueueEntry.slide_id, Slide.project_id == project.id, waits
    )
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


def _once_for_each_member(build: _Builder[_Built]) -> _Builder[_Built]:
    """These queries take longer to build than to run."""

    def key(member: Member, purposes: Sequence[Purpose]) -> Hashable:
        options = member.project.options
        own = options.allow_self_review, options.queue_cases_together
        return member.project.id, member.user.id, *own, *purposes

    return cached(LRUCache(256), key, Lock())(build)


@_once_for_each_member
def _lease_queries(
    member: Member, purposes: Sequence[Purpose]
) -> tuple[Select[Assignment], list[Select[QueueEntry]]]:
    """For what the member holds, and those to try in turn for a further entry."""
    entries = open_entries(member.project, *purposes)
    seats = Seats(member.project, purposes, member.user.id)
    held = (
        entries.with_only_columns(Assignment)
        .join(QueueEntry)
        .where(Assignment.user_id == member.user.id, Assignment.state == AssignmentState.OPEN)
        .where((Assignment.lease_expires_at > NOW) | seats.is_free())
        .order_by(Assignment.id)
        .limit(LEASED_AT_ONCE)
    )
    first = entries.where(~seats.has_seen(), seats.is_free()).order_by(QueueEntry.position).limit(1)
    by_case = _whole_cases(member) if member.project.options.queue_cases_together else ()
    preferences = QueueEntry.reader_id == member.user.id, *by_case, true()
    return held, [first.where(each) for each in preferences]


def _whole_cases(member: Member) -> tuple[ColumnElement[bool], ...]:
    """A slide of the member's last case, or else of a case that nobody has."""
    cases = select(Slide.case_id).join(Assignment).where(Slide.project_id == member.project.id)
    last = cases.where(Assignment.user_id == member.user.id).order_by(Assignment.id.desc()).limit(1)
    begun = cases.where(Assignment.state == AssignmentState.OPEN, Assignment.lease_expires_at > NOW)
    same = select(Slide.id).where(Slide.case_id == last.correlate(None).scalar_subquery())
    taken = select(Slide.id).where(Slide.case_id.in_(begun.correlate(None)))
    return QueueEntry.slide_id.in_(same), QueueEntry.slide_id.not_in(taken)


def lease(session: Session, member: Member, purposes: Sequence[Purpose]) -> list[Assignment]:
    """The member's present slide and the one after it, renewed or newly leased."""
    held, choices = _lease_queries(member, purposes)
    assignments = list(session.scalars(held))
    for assignment in assignments:
        assignment.lease_expires_at = lease_end(session)
    # One at a time, because a slide can be in the queue twice.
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
    seats = Seats(assignment.slide.project, [assignment.entry.purpose], assignment.user_id)
    seat_is_free = select(seats.is_free()).where(QueueEntry.id == assignment.entry_id)
    if assignment.lease_expires_at <= now() and not session.scalar(seat_is_free):
        raise ConflictError("Another reader has this slide now. Your answer will still be kept.")
    assignment.lease_expires_at = lease_end(session)


def lease_end(session: Session) -> datetime:
    return now() + timedelta(seconds=session.settings.lease_seconds)


def settle(session: Session, *entries: QueueEntry) -> None:
    """An entry is done with all its answers, or once a reader leaves the slide to a reviewer."""
    referral = exists().where(
        Reading.assignment_id == Assignment.id,
        Reading.purpose == Purpose.GRADING,
        Reading.outcome == Outcome.SECOND_OPINION,
        Reading.stands(),
    )
    answered = (
        select(Assignment.entry_id, func.count(), func.count().filter(referral))
        .filter_by(state=AssignmentState.ANSWERED)
        .group_by(Assignment.entry_id)
    )
    for part in in_parts([entry for entry in entries if entry.state != EntryState.WITHDRAWN]):
        found = session.execute(answered.where(Assignment.entry_id.in_(each.id for each in part)))
        counts = {entry_id: (answers, referrals) for entry_id, answers, referrals in found}
        for entry in part:
            answers, referrals = counts.get(entry.id, (0, 0))
            done = answers >= entry.answers_needed or referrals
            entry.state = EntryState.DONE if done else EntryState.OPEN


def reopen(session: Session, entry: QueueEntry) -> None:
    """Ask for one more answer at least. Those that an admin stopped waiting for are not needed."""
    still_needed = 0 if entry.state == EntryState.WITHDRAWN else entry.answers_needed
    entry.answers_needed = max(still_needed, answers_to(session, entry) + 1)
    entry.state = EntryState.OPEN


def answers_to(session: Session, entry: QueueEntry) -> int:
    answered = Assignment.entry_id == entry.id, Assignment.state == AssignmentState.ANSWERED
    return session.scalars(select(func.count()).where(*answered)).one()


def status(session: Session, member: Member, purposes: Sequence[Purpose]) -> QueueStatus:
    """Every open entry is counted once, from this member's side."""
    counts = {row.standing: row.entries for row in session.execute(_standings(member, purposes))}
    return QueueStatus(**{name: counts.get(name, 0) for name in QueueStatus.model_fields})


@_once_for_each_member
def _standings(member: Member, purposes: Sequence[Purpose]) -> Select[str, int]:
    seats = Seats(member.project, purposes, member.user.id)
    leased = seats.has(AssignmentState.OPEN, Assignment.lease_expires_at > NOW)
    eligible = seats.is_eligible()
    plain = QueueEntry.reader_id.is_(None) & (QueueEntry.purpose != Purpose.STUDY)
    plain &= QueueEntry.reason != Reason.SAMPLE
    untouched = plain & ~exists().where(Assignment.slide_id == QueueEntry.slide_id)
    standing = case(
        (untouched, "available"),  # Most are, and for them the tests below are not run.
        (seats.has(AssignmentState.DEFERRED), "deferred_by_you"),
        (leased | (eligible & seats.is_free()), "available"),
        (eligible, "with_other_readers"),
        else_="need_another_reader",
    )
    entries = open_entries(member.project, *purposes).with_only_columns(
        standing.label("standing"), maintain_column_froms=True
    )
    counted = entries.subquery().c.standing
    return select(counted, func.count().label("entries")).group_by(counted)
