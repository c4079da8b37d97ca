"""An admin's changes to the queue."""

import random
from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import null, select, update

from pathal.core.errors import ConflictError, NotFoundError, PathalError
from pathal.platform import audit_log
from pathal.platform.accounts.service import find_user
from pathal.platform.columns import now
from pathal.platform.database import Session, in_parts
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project, Role
from pathal.platform.projects import Member, find_member, lock
from pathal.study.labelling import current_label, queue
from pathal.study.labelling.answers import WhenClosed
from pathal.study.labelling.schemas import Queued, ReRead
from pathal.study.labelling.seats import Seats, has_read
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    Purpose,
    QueueEntry,
    Reason,
)
from pathal.study.models.labels import LabelState, SlideLabel
from pathal.study.models.rounds import PoolExit
from pathal.study.models.slides import Slide, SlideState


def queue_re_read(
    session: Session, actor: User | None, project: Project, request: ReRead
) -> Queued:
    lock(session, project)
    wanted = resolve_slides(session, project, request.slides)
    reader = None if request.reader is None else _reader(session, project, request.reader)
    waiting = {
        entry.slide_id: entry
        for entry in session.scalars(
            queue.open_entries(project, Purpose.GRADING, with_imageless=True)
        )
        if entry.slide_id in wanted
    }
    fresh, queued = wanted - waiting.keys(), list(waiting.values())
    if reader:
        read = select(Slide.id).filter_by(project_id=project.id)
        fresh -= set(session.scalars(read.where(has_read(reader.user.id, Slide.id, null()))))
        queued = _give(session, reader, queue.GRADING, queued)
    for slide_id in fresh:
        entry = queue.new_entry(
            project, slide_id, Reason.RE_READ, random.random(), None, request.readings
        )
        entry.reader_id = reader.user.id if reader else None
        session.add(entry)
    named = {"reader": reader.user.id, "given": len(fresh) + len(queued)} if reader else {}
    audit_log.record(session, actor, "queue.re-read", project, slides=len(fresh), **named)
    return Queued(
        queued=len(fresh),
        already_queued=len(queued),
        already_read=len(wanted) - len(fresh) - len(queued),
    )


def give_entry(session: Session, admin: Member, entry_id: int, name: str | None) -> None:
    """Without a name, it is anyone's again."""
    project = admin.project
    lock(session, project)
    entry = _open_entry(session, project, entry_id)
    if name is None:
        entry.reader_id = None
    else:
        reader = _reader(session, project, name)
        if entry.purpose == Purpose.REVIEW and not reader.role.includes(Role.REVIEWER):
            raise ConflictError(f"'{name}' is not a reviewer.")
        if not _give(session, reader, [entry.purpose], [entry]):
            raise ConflictError(f"'{name}' has had this slide already.")
    audit_log.record(
        session, admin.user, "queue.given", project, entry.slide_id, reader=entry.reader_id
    )


def _reader(session: Session, project: Project, name: str) -> Member:
    user = find_user(session, name)
    if not (user and user.active and (member := find_member(session, user, project))):
        raise NotFoundError(f"Nobody called '{name}' has access to this project.")
    return member


def _give(
    session: Session, reader: Member, purposes: Sequence[Purpose], entries: Sequence[QueueEntry]
) -> list[QueueEntry]:
    """Returns those that the reader can answer. Others give way if they hold every free seat."""
    seats, given = Seats(reader.project, purposes, reader.user.id), list[QueueEntry]()
    for part in in_parts([entry.id for entry in entries]):
        these = select(QueueEntry).where(QueueEntry.id.in_(part), seats.is_eligible())
        for entry in session.scalars(these).all():
            entry.reader_id = reader.user.id
            given.append(entry)
        full = session.scalars(these.with_only_columns(QueueEntry.id).where(~seats.is_free())).all()
        session.execute(
            update(Assignment)
            .where(Assignment.entry_id.in_(full), Assignment.user_id != reader.user.id)
            .where(Assignment.state == AssignmentState.OPEN)
            .values(lease_expires_at=now())
        )
    return given


def _open_entry(session: Session, project: Project, entry_id: int) -> QueueEntry:
    entry = session.get(QueueEntry, entry_id)
    if entry is None or entry.project_id != project.id:
        raise NotFoundError(f"The queue has no entry {entry_id}.")
    if entry.state != EntryState.OPEN:
        raise ConflictError(f"That entry is already {entry.state}.")
    return entry


def resolve_slides(session: Session, project: Project, names: Sequence[str]) -> set[UUID]:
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
            f"Nothing was changed. {len(faulty)} of the names fit no usable slide, or several: "
            + ", ".join(faulty[:10])
        )
    return {found[0] for found in matches.values()}


def withdraw_entry(
    session: Session, actor: User | None, project: Project, entry_id: int, when_closed: WhenClosed
) -> None:
    """Stop waiting for answers. Those already given count."""
    lock(session, project)
    entry = _open_entry(session, project, entry_id)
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
    current_label.refresh(session, project, [entry.slide_id])
    audit_log.record(session, actor, "queue.withdrawn", project, entry.slide_id)
    when_closed(session, project, entry)
