"""An admin's changes to the queue."""

import random
from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select

from pathal.core.errors import ConflictError, NotFoundError, PathalError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member, lock
from pathal.study.labelling import current_label, queue
from pathal.study.labelling.answers import WhenClosed
from pathal.study.labelling.schemas import Queued, ReRead
from pathal.study.models.labelling import EntryState, Purpose, QueueEntry, Reason
from pathal.study.models.labels import LabelState, SlideLabel
from pathal.study.models.rounds import PoolExit
from pathal.study.models.slides import Slide, SlideState


def queue_re_read(session: Session, admin: Member, request: ReRead) -> Queued:
    project = admin.project
    lock(session, project)
    wanted = _resolve_slides(session, project, request.slides)
    fresh = wanted - queue.queued_slides(session, project, Purpose.GRADING)
    session.add_all(
        queue.new_entry(project, slide_id, Reason.RE_READ, random.random(), None, request.readings)
        for slide_id in fresh
    )
    audit_log.record(session, admin.user, "queue.re-read", project, slides=len(fresh))
    return Queued(queued=len(fresh), already_queued=len(wanted) - len(fresh))


def _resolve_slides(session: Session, project: Project, names: Sequence[str]) -> set[UUID]:
    ready = select(Slide.id, Slide.file).where(
        Slide.project == project, Slide.state == SlideState.READY
    )
    known = defaultdict(list)
    for slide_id, file in session.execute(ready):
        known[str(slide_id)].append(slide_id)
        known[file].append(slide_id)
    matches = {name: known[name.strip()] for name in names}
    if faulty := [name for name, found in matches.items() if len(found) != 1]:
        raise PathalError(
            f"Nothing was queued. {len(faulty)} of the names fit no usable slide, or several: "
            + ", ".join(faulty[:10])
        )
    return {found[0] for found in matches.values()}


def withdraw_entry(session: Session, admin: Member, entry_id: int, when_closed: WhenClosed) -> None:
    """Stop waiting for answers. Those already given count."""
    lock(session, admin.project)
    entry = session.get(QueueEntry, entry_id)
    if entry is None or entry.project_id != admin.project.id:
        raise NotFoundError(f"The queue has no entry {entry_id}.")
    if entry.state != EntryState.OPEN:
        raise ConflictError(f"That entry is already {entry.state}.")
    under_review = entry.question if entry.purpose == Purpose.REVIEW else None
    state = select(SlideLabel.state).filter_by(
        slide_id=entry.slide_id, question_id=entry.question_id
    )
    if under_review and session.scalar(state) == LabelState.DISPUTED:
        raise ConflictError("A disputed slide has no label until it has a verdict, so it stays.")
    entry.state = EntryState.WITHDRAWN
    if under_review:
        returns = PoolExit.RETURN_ORIGINAL
        current_label.end_model_decisions(session, under_review, [entry.slide_id], returns)
    current_label.refresh(session, admin.project, [entry.slide_id])
    audit_log.record(session, admin.user, "queue.withdrawn", admin.project, entry.slide_id)
    when_closed(session, admin.project, entry)
