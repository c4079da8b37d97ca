from sqlalchemy import select

from pathal.core.errors import (
    AnsweredAlreadyError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    PathalError,
)
from pathal.core.labels import LabelScheme
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.projects import Member, lock
from pathal.study.labelling import current_label, queue
from pathal.study.labelling.answers import in_words, is_answer, last_reading, require_same_slide
from pathal.study.labelling.review_schemas import NewVerdict
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    Purpose,
    QueueEntry,
)
from pathal.study.models.reviews import Review, Verdict
from pathal.study.models.slides import LabelState


def require_blind_grade(session: Session, assignment: Assignment) -> None:
    if assignment.entry.purpose != Purpose.REVIEW:
        raise NotFoundError("This assignment is not a review.")
    if not is_answer(last_reading(session, assignment)):
        raise ForbiddenError("Grade the slide blind first.")


def record_verdict(
    session: Session, reviewer: Member, assignment: Assignment, given: NewVerdict
) -> Review:
    """Safe to repeat, as a reading is."""
    lock(session, reviewer.project)
    require_same_slide(assignment, given)
    require_blind_grade(session, assignment)
    slide = assignment.slide
    readings = current_label.standing_readings(session, slide)
    judged = [reading.id for reading in readings]
    # What the readers left, even if this replaces a verdict that has hidden it.
    under_review = current_label.derive(readings, None)
    verdict, label, gleason = _ruling(given, under_review, reviewer.project.scheme)
    comment = given.comment or None
    standing = current_label.last_verdict(session, Review.slide_id == slide.id)
    own = current_label.last_verdict(session, Review.assignment_id == assignment.id)
    if own and (own.label, own.gleason, own.comment) == (label, gleason, comment):
        sent_twice = (given.supersedes or 0) < own.id
        if sent_twice or (own is standing and own.judged_reading_ids == judged):
            return own
    reopened = own is None and assignment.entry.state == EntryState.OPEN
    if standing and given.supersedes != standing.id and not reopened:
        who = "You have" if standing.user_id == reviewer.user.id else "Another reviewer has"
        raise AnsweredAlreadyError(
            f"{who} already given a verdict on this slide.",
            supersedes=standing.id,
            standing=in_words(standing, reviewer.project.scheme) or LabelState.EXCLUDED,
        )
    _require_seen(judged, given, assignment)
    review = Review(
        project_id=slide.project_id,
        slide_id=slide.id,
        user_id=reviewer.user.id,
        assignment_id=assignment.id,
        verdict=verdict,
        previous_label=under_review.label,
        label=label,
        gleason=gleason,
        comment=comment,
        judged_reading_ids=judged,
    )
    session.add(review)
    assignment.state = AssignmentState.ANSWERED
    queue.settle(session, assignment.entry)
    current_label.refresh(session, slide)
    audit_log.record(session, reviewer.user, "verdict", reviewer.project, slide.id, id=review.id)
    return review


def send_back(session: Session, admin: Member, review_id: int) -> None:
    """Ask another reviewer about a verdict, which holds until they have given theirs."""
    lock(session, admin.project)
    review = session.get(Review, review_id)
    if review is None or review.project_id != admin.project.id:
        raise NotFoundError(f"There is no verdict {review_id}.")
    if review is not current_label.last_verdict(session, Review.slide_id == review.slide_id):
        raise ConflictError("A later verdict has replaced that one.")
    in_review = select(QueueEntry.id).where(
        QueueEntry.slide_id == review.slide_id,
        QueueEntry.purpose == Purpose.REVIEW,
        QueueEntry.state == EntryState.OPEN,
    )
    if not session.scalar(in_review):
        queue.reopen(session, session.get_one(Assignment, review.assignment_id).entry)
        audit_log.record(session, admin.user, "verdict.reopened", admin.project, review.slide_id)


def _require_seen(judged: list[int], given: NewVerdict, assignment: Assignment) -> None:
    """`confirm` names no label, so it can only mean the one that the evidence showed."""
    seen = given.judged
    if seen is None and given.verdict == Verdict.CONFIRM:
        seen = assignment.shown_reading_ids
    if seen is not None and sorted(seen) != judged:
        raise ConflictError("The readings have changed since you saw the evidence. Look again.")


def _ruling(
    given: NewVerdict, under_review: current_label.CurrentLabel, scheme: LabelScheme
) -> tuple[Verdict, str | None, str | None]:
    if given.verdict == Verdict.EXCLUDE:
        return Verdict.EXCLUDE, None, None
    if given.label is None:
        if under_review.label is None:
            raise PathalError("There is no agreed label to confirm. Correct it, or exclude it.")
        return Verdict.CONFIRM, under_review.label, under_review.gleason
    parsed = scheme.parse(given.label)
    label = scheme.classes[parsed.index]
    # Counting the same class as a correction would inflate the error rate.
    if label == under_review.label:
        return Verdict.CONFIRM, label, parsed.gleason or under_review.gleason
    return Verdict.CORRECT, label, parsed.gleason
