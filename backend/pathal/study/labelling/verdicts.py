from sqlalchemy import select

from pathal.core.errors import (
    AnsweredAlreadyError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    PathalError,
)
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.projects import Member, lock, lock_queue
from pathal.study.labelling import current_label, queue
from pathal.study.labelling.answers import in_words, is_answer, last_reading, require_same_slide
from pathal.study.labelling.deriving import CurrentLabel, derive
from pathal.study.labelling.mark_schemas import as_stored
from pathal.study.labelling.marks import new_marks
from pathal.study.labelling.review_schemas import NewVerdict
from pathal.study.labelling.testimony import Testimony
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    Purpose,
    QueueEntry,
)
from pathal.study.models.labels import LabelState
from pathal.study.models.reviews import Review, Verdict
from pathal.study.questions.values import Meanings, Value


class UnderReview:
    """The label that a review is about."""

    def __init__(self, session: Session, entry: QueueEntry) -> None:
        assert entry.question is not None
        self.question = question = entry.question
        testimony = Testimony(session, [question], [entry.slide_id])
        self.slides = testimony.subject(question, entry.slide_id)
        self.meanings = testimony.meanings[question.id]
        answers = testimony.answers(question.id, self.slides)
        self.reading_ids = [said.reading_id for said in answers]
        # What the readers left, even if a verdict has hidden it.
        self.label = derive(self.meanings, answers, None)
        self.verdict = testimony.review(question.id, self.slides)


def require_blind_grade(session: Session, assignment: Assignment) -> None:
    if assignment.entry.purpose != Purpose.REVIEW:
        raise NotFoundError("This assignment is not a review.")
    if not is_answer(last_reading(session, assignment)):
        raise ForbiddenError("Grade the slide blind first.")


def record_verdict(
    session: Session, reviewer: Member, assignment: Assignment, given: NewVerdict
) -> Review:
    """Safe to repeat, as a reading is."""
    lock_queue(session, reviewer.project)
    require_same_slide(assignment, given)
    require_blind_grade(session, assignment)
    slide, under_review = assignment.slide, UnderReview(session, assignment.entry)
    question, meanings = under_review.question, under_review.meanings
    judged, standing = under_review.reading_ids, under_review.verdict
    if question.retired:
        raise ConflictError(f"The project no longer asks '{question.title}'.")
    verdict, value = _ruling(given, under_review.label, meanings)
    comment, drawn = given.comment or None, as_stored(*given.marks)
    own_verdicts = select(Review).filter_by(assignment_id=assignment.id)
    own = session.scalar(own_verdicts.order_by(Review.id.desc()).limit(1))
    if own and own.set_aside:
        raise ConflictError("An admin has set this verdict aside, and the slide is read again.")
    said = own and (meanings.of_stored(own.class_id, own.label, own.gleason), own.comment)
    if own and said == (value, comment) and own.marks == drawn:
        sent_twice = (given.supersedes or 0) < own.id
        if sent_twice or (own is standing and own.judged_reading_ids == judged):
            return own
    reopened = own is None and assignment.entry.state == EntryState.OPEN
    if standing and given.supersedes != standing.id and not reopened:
        who = "You have" if standing.user_id == reviewer.user.id else "Another reviewer has"
        raise AnsweredAlreadyError(
            f"{who} already given a verdict on this slide.",
            supersedes=standing.id,
            standing=in_words(standing, question) or LabelState.EXCLUDED,
        )
    _require_seen(judged, given, assignment)
    review = Review(
        project_id=slide.project_id,
        slide_id=slide.id,
        user_id=reviewer.user.id,
        assignment_id=assignment.id,
        verdict=verdict,
        question=question,
        previous_label=under_review.label.label,
        class_id=value.class_id,
        label=value.text,
        gleason=value.gleason,
        comment=comment,
        judged_reading_ids=judged,
        mark_rows=new_marks(reviewer.project, slide.id, drawn, {question.id: value}),
    )
    session.add(review)
    assignment.state = AssignmentState.ANSWERED
    queue.settle(session, assignment.entry)
    current_label.refresh(session, reviewer.project, [slide.id])
    audit_log.record(session, reviewer.user, "verdict", reviewer.project, slide.id, id=review.id)
    return review


def send_back(session: Session, admin: Member, review_id: int) -> None:
    """Ask another reviewer about a verdict, which holds until they have given theirs."""
    lock(session, admin.project)
    review = session.get(Review, review_id)
    if review is None or review.project_id != admin.project.id:
        raise NotFoundError(f"There is no verdict {review_id}.")
    entry = session.get_one(Assignment, review.assignment_id).entry
    if review is not UnderReview(session, entry).verdict or review.question.retired:
        raise ConflictError("A later verdict has replaced that one, or it no longer counts.")
    in_review = select(QueueEntry.id).where(
        QueueEntry.slide_id == review.slide_id,
        QueueEntry.question_id == review.question_id,
        QueueEntry.purpose == Purpose.REVIEW,
        QueueEntry.state == EntryState.OPEN,
    )
    if not session.scalar(in_review):
        queue.reopen(session, entry)
        audit_log.record(session, admin.user, "verdict.reopened", admin.project, review.slide_id)


def _require_seen(judged: list[int], given: NewVerdict, assignment: Assignment) -> None:
    """`confirm` names no label, so it can only mean the one that the evidence showed."""
    seen = given.judged
    if seen is None and given.verdict == Verdict.CONFIRM:
        seen = assignment.shown_reading_ids
    if seen is not None and sorted(seen) != judged:
        raise ConflictError("The readings have changed since you saw the evidence. Look again.")


def _ruling(
    given: NewVerdict, under_review: CurrentLabel, meanings: Meanings
) -> tuple[Verdict, Value]:
    if given.verdict == Verdict.EXCLUDE:
        return Verdict.EXCLUDE, Value()
    if (text := under_review.label if given.label is None else given.label) is None:
        raise PathalError("There is no agreed label to confirm. Correct it, or exclude it.")
    value = meanings.parse(text)
    # Counting the same class as a correction would inflate the error rate.
    if value.text == under_review.label:
        return Verdict.CONFIRM, value._replace(gleason=value.gleason or under_review.gleason)
    return Verdict.CORRECT, value
