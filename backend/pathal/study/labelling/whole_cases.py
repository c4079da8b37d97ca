"""Handing a case's slides to one reader, one after the other."""

from sqlalchemy import ColumnElement, select, true

from pathal.platform.columns import now
from pathal.platform.projects import Member
from pathal.study.models.labelling import Assignment, AssignmentState, QueueEntry
from pathal.study.models.slides import Slide


def preferences(member: Member) -> list[ColumnElement[bool]]:
    """Conditions on the next entry, to try in turn: the same case, one that nobody has, or any."""
    if not member.project.options.queue_cases_together:
        return [true()]
    cases = select(Slide.case_id).join(Assignment).where(Slide.project == member.project)
    last = cases.where(Assignment.user_id == member.user.id).order_by(Assignment.id.desc()).limit(1)
    begun = cases.where(
        Assignment.state == AssignmentState.OPEN, Assignment.lease_expires_at > now()
    )
    same = select(Slide.id).where(Slide.case_id == last.correlate(None).scalar_subquery())
    taken = select(Slide.id).where(Slide.case_id.in_(begun.correlate(None)))
    return [QueueEntry.slide_id.in_(same), QueueEntry.slide_id.not_in(taken), true()]
