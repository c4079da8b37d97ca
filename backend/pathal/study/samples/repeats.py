"""A request that is sent twice, as by a double click, starts one study."""

from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import exists, or_, select

from pathal.platform.database import Session
from pathal.platform.models.audit_log import AuditEvent
from pathal.study.models.labelling import Assignment, AssignmentState, EntryState, QueueEntry
from pathal.study.models.rounds import Round
from pathal.study.models.samples import ReaderStudy, SpotCheck, SpotCheckSlide, StudySlide

_OWNERS = {ReaderStudy: StudySlide.study_id, SpotCheck: SpotCheckSlide.check_id}
_Study = TypeVar("_Study", ReaderStudy, SpotCheck)


def repeated(
    session: Session, kind: type[_Study], action: str, round_: Round, request: BaseModel
) -> _Study | None:
    """The last of its kind, if it is what `request` asks for and all of it is still to be read.

    `action` is the audit event that records its start, with the request.
    """
    starts = select(AuditEvent).filter_by(project_id=round_.project_id, action=action)
    start = session.scalar(starts.order_by(AuditEvent.id.desc()).limit(1))
    if start is None or start.detail.get("request") != request.model_dump():
        return None
    last = session.get_one(kind, int(start.subject or 0))
    answered = exists().where(
        Assignment.entry_id == QueueEntry.id, Assignment.state == AssignmentState.ANSWERED
    )
    owner = _OWNERS[kind]
    entries = select(QueueEntry.id).join(owner.class_).where(owner == last.id)
    begun = entries.where(or_(QueueEntry.state != EntryState.OPEN, answered))
    return last if last.round is round_ and not session.scalar(begun.limit(1)) else None
