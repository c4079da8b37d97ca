"""A request that is sent twice, as by a double click, starts one study."""

from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import ColumnElement, select

from pathal.platform.database import Session
from pathal.platform.models.audit_log import AuditEvent
from pathal.study.models.draws import Sample, SampleItem
from pathal.study.models.labelling import EntryState, QueueEntry
from pathal.study.models.rounds import Round
from pathal.study.models.samples import ReaderStudy, StudySlide

_Study = TypeVar("_Study", ReaderStudy, Sample)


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
    entries = select(QueueEntry.id).where(_is_queued_by(last))
    begun = entries.where((QueueEntry.state != EntryState.OPEN) | QueueEntry.is_begun())
    return last if last.round is round_ and not session.scalar(begun.limit(1)) else None


def _is_queued_by(study: ReaderStudy | Sample) -> ColumnElement[bool]:
    if isinstance(study, ReaderStudy):
        return QueueEntry.id.in_(select(StudySlide.entry_id).filter_by(study_id=study.id))
    drawn = select(SampleItem.slide_id).filter_by(sample_id=study.id)
    return QueueEntry.slide_id.in_(drawn) & (QueueEntry.created_at >= study.created_at)
