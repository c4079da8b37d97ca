"""Taking answers, and an admin's changes to the queue."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import select

from pathal.core.errors import AnsweredAlreadyError, ConflictError, NotFoundError, PathalError
from pathal.core.labels import LabelScheme, class_titles
from pathal.core.project_options import ranges_by_label
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member, lock
from pathal.study.labelling import current_label, queue
from pathal.study.labelling.exposure import is_blind
from pathal.study.labelling.schemas import Answer, Lease, NextSlide, Queued, ReRead, Response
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
from pathal.study.models.reviews import Review
from pathal.study.models.rounds import PoolExit
from pathal.study.models.slides import LabelState, Slide, SlideState

# Called, under the project's lock, with an entry that may just have closed.
WhenClosed = Callable[[Session, Project, QueueEntry], None]


def next_slide(session: Session, member: Member, purposes: Sequence[Purpose]) -> NextSlide | None:
    lock(session, member.project)
    assignments = queue.lease(session, member, purposes)
    if not assignments:
        return None
    present, *later = assignments
    reading = last_reading(session, present)
    return NextSlide(
        **dict(Lease.model_validate(present)),
        reading_id=reading.id if reading else None,
        awaits_verdict=present.entry.purpose == Purpose.REVIEW and is_answer(reading),
        upcoming=Lease.model_validate(later[0]) if later else None,
    )


def last_reading(session: Session, assignment: Assignment) -> Reading | None:
    readings = select(Reading).where(Reading.assignment_id == assignment.id)
    return session.scalar(readings.order_by(Reading.id.desc()).limit(1))


def is_answer(reading: Reading | None) -> bool:
    return reading is not None and reading.outcome not in current_label.NO_ANSWER


def record_answer(
    session: Session,
    member: Member,
    assignment: Assignment,
    answer: Answer,
    when_closed: WhenClosed,
) -> Reading:
    """Safe to repeat, and kept even if the lease has run out."""
    require_same_slide(assignment, answer)
    content = _content(member.project, answer)
    lock(session, member.project)
    earlier = last_reading(session, assignment)
    if earlier and all(getattr(earlier, name) == value for name, value in content.items()):
        return earlier
    _require_open_to_readings(session, assignment)
    _check_succession(earlier, answer, member.project.scheme)
    entry = assignment.entry
    reading = Reading(
        project_id=member.project.id,
        slide_id=assignment.slide_id,
        user_id=member.user.id,
        assignment_id=assignment.id,
        supersedes_id=earlier.id if earlier else None,
        purpose=entry.purpose,
        seconds=answer.seconds,
        blind=is_blind(session, member, assignment.slide_id),
        **content,
    )
    session.add(reading)
    was_open = entry.state == EntryState.OPEN
    _advance(session, assignment, answer.outcome)
    audit_log.record(session, member.user, "reading", member.project, entry.slide_id, id=reading.id)
    if entry.purpose == Purpose.GRADING:
        current_label.refresh(session, assignment.slide)
        if was_open:
            when_closed(session, member.project, entry)
    return reading


def require_same_slide(assignment: Assignment, response: Response) -> None:
    """After a restore from a backup, an assignment's id can stand for another slide."""
    if response.slide_id not in (None, assignment.slide_id):
        raise ConflictError("This answer is about another slide than the assignment's.")


def _content(project: Project, answer: Answer) -> dict[str, Any]:
    """The columns that make two answers the same."""
    parsed = None if answer.label is None else project.scheme.parse(answer.label)
    label = project.scheme.classes[parsed.index] if parsed else None
    definitions = {field.key: field for field in project.options.fields}
    for key, value in answer.fields.items():
        if key not in definitions:
            raise PathalError(f"The project has no field '{key}'.")
        definitions[key].check(value, ranges_by_label(project.scheme).get(label or "", {}))
    return {
        "outcome": answer.outcome,
        "label": label,
        "gleason": parsed.gleason if parsed else None,
        "comment": answer.comment or None,
        "confidence": answer.confidence,
        "regions": answer.regions,
        "fields": answer.fields,
    }


def _require_open_to_readings(session: Session, assignment: Assignment) -> None:
    is_open = select(Assignment.takes_readings()).join_from(Assignment, QueueEntry)
    if session.scalar(is_open.where(Assignment.id == assignment.id)):
        return
    if assignment.state == AssignmentState.DEFERRED:
        raise ConflictError(
            "You deferred this slide, and it is no longer waiting: someone else has answered, or "
            "an admin has withdrawn it."
        )
    raise ConflictError("This review has its verdict. Change that instead.")


def _check_succession(earlier: Reading | None, answer: Answer, scheme: LabelScheme) -> None:
    if earlier is None:
        if answer.supersedes or answer.outcome == Outcome.WITHDRAWN:
            raise ConflictError("There is no reading of this slide to correct.")
        return
    starts_afresh = earlier.outcome == Outcome.WITHDRAWN and answer.supersedes is None
    if answer.supersedes != earlier.id and not starts_afresh:
        raise AnsweredAlreadyError(
            "You have already given another answer.",
            supersedes=earlier.id,
            standing=in_words(earlier, scheme) or earlier.outcome.replace("_", " "),
        )


def in_words(answer: Reading | Review, scheme: LabelScheme) -> str | None:
    return answer.label and (answer.gleason or class_titles(scheme, answer.label).full)


def _advance(session: Session, assignment: Assignment, outcome: Outcome) -> None:
    takes_back = assignment.state == AssignmentState.ANSWERED and outcome in current_label.NO_ANSWER
    if outcome == Outcome.DEFERRED:
        assignment.state = AssignmentState.DEFERRED
    elif outcome == Outcome.WITHDRAWN or assignment.entry.purpose == Purpose.REVIEW:
        # Still this reader's: to answer again, or to give the verdict.
        assignment.state = AssignmentState.OPEN
        assignment.lease_expires_at = queue.lease_end(session)
    else:
        assignment.state = AssignmentState.ANSWERED
    if takes_back:
        queue.reopen(session, assignment.entry)
    else:
        queue.settle(session, assignment.entry)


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
    if entry.purpose == Purpose.REVIEW and entry.slide.label_state == LabelState.DISPUTED:
        raise ConflictError("A disputed slide has no label until it has a verdict, so it stays.")
    entry.state = EntryState.WITHDRAWN
    if entry.purpose == Purpose.REVIEW:
        current_label.end_model_decisions(session, entry.slide, PoolExit.RETURN_ORIGINAL)
    current_label.refresh(session, entry.slide)
    audit_log.record(session, admin.user, "queue.withdrawn", admin.project, entry.slide_id)
    when_closed(session, admin.project, entry)
