"""Who may be handed a queue entry, which has a seat for each answer, and who reads it blind."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    SQLColumnExpression,
    and_,
    bindparam,
    case,
    exists,
    func,
    or_,
    select,
)
from sqlalchemy.orm import aliased

from pathal.platform.columns import UtcDateTime, now
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Membership, Project, Role
from pathal.platform.projects import Member, lock_queue
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    Exposure,
    GivenAnswer,
    Purpose,
    QueueEntry,
    Reading,
    Reason,
)
from pathal.study.models.questions import Question
from pathal.study.models.rounds import RoundSlide
from pathal.study.models.slides import Slide

UserId = int | SQLColumnExpression[int | None]

NOW = bindparam("now", type_=UtcDateTime, callable_=now)  # Whenever the query runs.
_OTHER, _ITS_ENTRY = aliased(Assignment), aliased(QueueEntry)


@dataclass(frozen=True)
class Seats:
    """The entries of one of a project's two queues, from one person's side."""

    project: Project
    purposes: Sequence[Purpose]
    user_id: UserId

    def has(self, state: AssignmentState, *more: ColumnElement[bool]) -> ColumnElement[bool]:
        theirs = (Assignment.entry_id == QueueEntry.id) & (Assignment.user_id == self.user_id)
        return exists().where(theirs, Assignment.state == state, *more).correlate_except(Assignment)

    def is_eligible(self) -> ColumnElement[bool]:
        """They could answer it, given a seat."""
        return or_(self.has(AssignmentState.OPEN), ~self.has_seen())

    def is_free(self) -> ColumnElement[bool]:
        leased = and_(_OTHER.state == AssignmentState.OPEN, _OTHER.lease_expires_at > NOW)
        sits = (_OTHER.state == AssignmentState.ANSWERED) | (leased & may_answer(_OTHER.user_id))
        taken = select(func.count()).where(_OTHER.entry_id == QueueEntry.id, sits)
        kept = case((self._is_kept_for_another(), 1), else_=0)
        return taken.correlate(QueueEntry).scalar_subquery() + kept < QueueEntry.answers_needed

    def has_seen(self) -> ColumnElement[bool]:
        """Nobody reviews their own reading, unless that is allowed."""
        if Purpose.REVIEW not in self.purposes:
            is_sampled = QueueEntry.reason == Reason.SAMPLE
            must_be_blind = is_sampled | (QueueEntry.purpose == Purpose.STUDY)
            knows = must_be_blind & was_shown(self.user_id, QueueEntry.slide_id)
            # An admin can look up the model's label, so their answer would spoil a goal's sample.
            knows |= is_sampled & _is_admin(self.user_id)
            return has_read(self.user_id, QueueEntry.slide_id, QueueEntry.question_id) | knows
        seen = _ITS_ENTRY.id == QueueEntry.id
        if self.project.options.allow_self_review:
            return _had(self.user_id, QueueEntry.slide_id, seen)
        answered = _OTHER.state.in_((AssignmentState.ANSWERED, AssignmentState.SET_ASIDE))
        seen |= answered & (_ITS_ENTRY.purpose == Purpose.GRADING)
        return _had(self.user_id, QueueEntry.slide_id, seen) | _answered_for_case(self.user_id)

    def _is_kept_for_another(self) -> ColumnElement[bool]:
        """Not once they sit in it, have deferred it, or cannot answer it any more."""
        named = Seats(self.project, self.purposes, QueueEntry.reader_id)
        lapsed = named.has(AssignmentState.OPEN, Assignment.lease_expires_at <= NOW)
        return and_(
            QueueEntry.reader_id.is_not(None),
            QueueEntry.reader_id != self.user_id,
            may_answer(QueueEntry.reader_id),
            lapsed | ~named.has_seen(),
        )


def may_answer(user_id: UserId) -> ColumnElement[bool]:
    """A seat is held only for someone who still has the access to answer."""
    has_role = exists().where(
        Membership.project_id == QueueEntry.project_id,
        Membership.user_id == User.id,
        Membership.accepted,
        (Membership.role != Role.PATHOLOGIST) | (QueueEntry.purpose != Purpose.REVIEW),
    )
    return (
        exists()
        .where(User.id == user_id, User.active)
        .where(User.is_admin | has_role.correlate_except(Membership))
        .correlate_except(User)
    )


def _is_admin(user_id: UserId) -> ColumnElement[bool]:
    of_project = exists().where(
        Membership.project_id == QueueEntry.project_id,
        Membership.user_id == User.id,
        Membership.role == Role.ADMIN,
    )
    is_admin = User.is_admin | of_project.correlate_except(Membership)
    return exists().where(User.id == user_id, is_admin).correlate_except(User)


def has_read(
    user_id: UserId,
    slide_id: SQLColumnExpression[UUID],
    question_id: SQLColumnExpression[int | None],
) -> ColumnElement[bool]:
    """Nobody answers a question twice about a slide. With no question, any answer bars them."""
    has_its_answer = exists().where(
        Reading.assignment_id == _OTHER.id,
        Reading.stands(),
        GivenAnswer.reading_id == Reading.id,
        GivenAnswer.question_id == question_id,
        ~GivenAnswer.set_aside,
    )
    said = question_id.is_(None) | has_its_answer.correlate_except(Reading, GivenAnswer)
    answered = (_OTHER.state == AssignmentState.ANSWERED) & said
    barred = (_OTHER.state == AssignmentState.SET_ASIDE) | (_ITS_ENTRY.state == EntryState.OPEN)
    return _had(user_id, slide_id, answered | barred)


def _answered_for_case(user_id: UserId) -> ColumnElement[bool]:
    """The entry's question is asked of cases, and they answered it on any slide of this one."""
    queued, read = aliased(Slide), aliased(Slide)
    return (
        exists()
        .where(Question.id == QueueEntry.question_id, Question.subject == "case")
        .where(queued.id == QueueEntry.slide_id, read.case_id == queued.case_id)
        .where(Reading.slide_id == read.id, Reading.user_id == user_id)
        .where(Reading.purpose == Purpose.GRADING, GivenAnswer.reading_id == Reading.id)
        .where(GivenAnswer.question_id == Question.id)
        .correlate_except(Question, queued, read, Reading, GivenAnswer)
    )


def was_shown(user_id: UserId, slide_id: SQLColumnExpression[UUID]) -> ColumnElement[bool]:
    shown = exists().where(Exposure.slide_id == slide_id, Exposure.user_id == user_id)
    return shown.correlate_except(Exposure)


def _had(
    user_id: UserId, slide_id: SQLColumnExpression[UUID], how: ColumnElement[bool]
) -> ColumnElement[bool]:
    return (
        exists()
        .where(_OTHER.slide_id == slide_id, _OTHER.user_id == user_id)
        .where(_ITS_ENTRY.id == _OTHER.entry_id, how)
        .correlate_except(_OTHER, _ITS_ENTRY)
    )


def expose(session: Session, member: Member, *slide_ids: UUID) -> None:
    lock_queue(session, member.project)
    for slide_id in slide_ids:
        session.merge(Exposure(slide_id=slide_id, user_id=member.user.id))


def is_blind(session: Session, member: Member, slide_id: UUID) -> bool:
    shown = exists().where(Exposure.slide_id == slide_id, Exposure.user_id == member.user.id)
    if not member.is_admin:
        return not session.scalar(select(shown))
    # An admin can look up anything, so counts as having seen whatever there is to see.
    read = exists().where(
        Reading.slide_id == slide_id,
        Reading.label.is_not(None),
        Reading.user_id.is_distinct_from(member.user.id),
    )
    predicted = exists().where(RoundSlide.slide_id == slide_id, RoundSlide.prediction.is_not(None))
    return not session.scalar(select(shown | read | predicted))
