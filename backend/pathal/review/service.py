from sqlalchemy import select

from pathal.audit import service as audit
from pathal.database import Session
from pathal.errors import ConflictError, ForbiddenError, NotFoundError, PathalError
from pathal.grading import current_label, queue
from pathal.grading.models import Assignment, AssignmentState, Purpose
from pathal.grading.service import is_answer, last_reading, require_same_slide
from pathal.labels import LabelScheme
from pathal.projects.service import Member, lock
from pathal.review.models import Review, Verdict
from pathal.review.schemas import NewVerdict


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
    verdicts = select(Review).where(Review.slide_id == slide.id).order_by(Review.id.desc())
    earlier = session.scalar(verdicts.limit(1))
    readings = current_label.standing_readings(session, slide)
    # What the readers left, even if this replaces a verdict that has hidden it.
    under_review = current_label.derive(readings, None)
    verdict, label, gleason = _ruling(given, under_review, reviewer.project.scheme)
    comment = given.comment or None
    if earlier and earlier.assignment_id != assignment.id:
        raise ConflictError("Another reviewer has given a verdict on this slide meanwhile.")
    if earlier and (earlier.label, earlier.gleason, earlier.comment) == (label, gleason, comment):
        return earlier
    if earlier and given.supersedes != earlier.id:
        raise ConflictError(
            f"You have already ruled differently. To change that, send `supersedes`: {earlier.id}."
        )
    judged = [reading.id for reading in readings]
    if given.judged is not None and sorted(given.judged) != judged:
        raise ConflictError("The readings have changed since you saw the evidence. Look again.")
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
    audit.record(session, reviewer.user, "verdict", reviewer.project, slide.id, id=review.id)
    return review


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
