"""Handing out slides, and taking answers."""

from collections.abc import Callable, Sequence

from sqlalchemy import select

from pathal.core.errors import AnsweredAlreadyError, ConflictError, PathalError
from pathal.core.labels import class_titles
from pathal.core.questions import FieldValue
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member, lock_queue
from pathal.study.labelling import current_label, queue
from pathal.study.labelling.mark_schemas import as_stored
from pathal.study.labelling.marks import new_marks
from pathal.study.labelling.recording import Form, Values, answer_rows
from pathal.study.labelling.schemas import Answer, Lease, NextSlide, Response, Task
from pathal.study.labelling.seats import is_blind
from pathal.study.models.labelling import (
    NO_ANSWER,
    Assignment,
    AssignmentState,
    EntryState,
    GivenAnswer,
    Outcome,
    Purpose,
    QueueEntry,
    Reading,
)
from pathal.study.models.questions import Question
from pathal.study.models.reviews import Review
from pathal.study.models.slides import Slide
from pathal.study.questions.asked import questions_of, version_of

# Called, under the project's lock, with an entry that may just have closed.
WhenClosed = Callable[[Session, Project, QueueEntry], None]


def describe_lease(
    session: Session, member: Member, assignments: Sequence[Assignment]
) -> NextSlide:
    present, *later = assignments
    reading = last_reading(session, present)
    questions = questions_of(member.project)
    form = Form(questions)
    return NextSlide(
        **dict(_task(session, form, present)),
        questions_version=version_of(member.project, questions),
        reading_id=reading.id if reading else None,
        awaits_verdict=present.entry.purpose == Purpose.REVIEW and is_answer(reading),
        upcoming=_task(session, form, later[0]) if later else None,
    )


def _task(session: Session, form: Form, assignment: Assignment) -> Task:
    wanted = (
        each.question for each in form.further if each.question_id == assignment.entry.question_id
    )
    return Task(
        **dict(Lease.model_validate(assignment)),
        question=next((question.key for question in wanted), None),
        waives_required=assignment.entry.purpose == Purpose.REVIEW,
        case_answers=_case_answers(session, form, assignment),
    )


def _case_answers(session: Session, form: Form, assignment: Assignment) -> dict[str, FieldValue]:
    """A reader's own last answers about the case. A review or a study starts from nothing."""
    of_cases = [each.question_id for each in form.further if each.question.subject == "case"]
    if not (of_cases and assignment.entry.purpose == Purpose.GRADING and assignment.slide.case_id):
        return {}
    own = (
        select(GivenAnswer)
        .join(Reading)
        .join(Slide)
        .where(Slide.case_id == assignment.slide.case_id, Reading.user_id == assignment.user_id)
        .where(Reading.purpose == Purpose.GRADING, Reading.stands(), ~GivenAnswer.set_aside)
        .where(GivenAnswer.question_id.in_(of_cases))
        .order_by(Reading.id)
    )
    fields: dict[str, FieldValue] = form.words(form.of_stored(session.scalars(own)))["fields"]
    return fields


def last_reading(session: Session, assignment: Assignment) -> Reading | None:
    readings = select(Reading).where(Reading.assignment_id == assignment.id)
    return session.scalar(readings.order_by(Reading.id.desc()).limit(1))


def is_answer(reading: Reading | None) -> bool:
    return reading is not None and reading.outcome not in NO_ANSWER


def record_answer(
    session: Session,
    member: Member,
    assignment: Assignment,
    answer: Answer,
    when_closed: WhenClosed,
) -> Reading:
    """Safe to repeat, and kept even if the lease has run out."""
    require_same_slide(assignment, answer)
    lock_queue(session, member.project)
    # An answer that waited in a browser may be older than a question's retirement.
    form = Form(questions_of(member.project, with_retired=True))
    values = form.read(answer)
    earlier = last_reading(session, assignment)
    content = {
        "outcome": answer.outcome,
        "comment": answer.comment or None,
        "confidence": answer.confidence,
    }
    drawn = as_stored(*answer.marks, *answer.regions)
    counted = {} if answer.outcome in NO_ANSWER else values
    if (
        earlier
        and all(getattr(earlier, name) == value for name, value in content.items())
        and (form.of_stored(earlier.answers), earlier.marks) == (counted, drawn)
    ):
        return earlier
    _require_open_to_readings(session, assignment)
    _check_succession(earlier, answer, form.first.question)
    if answer.outcome == Outcome.GRADED:
        _require_complete(form, _task(session, form, assignment), values)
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
        answers=[GivenAnswer(**row) for row in answer_rows(counted)],
        mark_rows=new_marks(member.project, assignment.slide_id, drawn, values),
        **form.words(values),
        **content,
    )
    session.add(reading)
    was_open = entry.state == EntryState.OPEN
    _advance(session, assignment, answer.outcome)
    audit_log.record(session, member.user, "reading", member.project, entry.slide_id, id=reading.id)
    if entry.purpose == Purpose.GRADING:
        current_label.refresh(session, member.project, [assignment.slide_id])
        if was_open:
            when_closed(session, member.project, entry)
    return reading


def require_same_slide(assignment: Assignment, response: Response) -> None:
    """After a restore from a backup, an assignment's id can stand for another slide."""
    if response.slide_id not in (None, assignment.slide_id):
        raise ConflictError("This answer is about another slide than the assignment's.")


def _require_complete(form: Form, task: Task, values: Values) -> None:
    for question in (each.question for each in form.further):
        required = question.required and not task.waives_required
        needed = not question.retired and (required or question.key == task.question)
        if needed and question.id not in values and question.key not in task.case_answers:
            raise PathalError(
                f"'{question.title}' needs an answer, as `{question.key}` in `fields`."
            )


def _require_open_to_readings(session: Session, assignment: Assignment) -> None:
    is_open = select(Assignment.takes_readings()).join_from(Assignment, QueueEntry)
    if session.scalar(is_open.where(Assignment.id == assignment.id)):
        return
    if assignment.state == AssignmentState.DEFERRED:
        raise ConflictError(
            "You deferred this slide, and it is no longer waiting: someone else has answered, or "
            "an admin has withdrawn it."
        )
    if assignment.state == AssignmentState.SET_ASIDE:
        raise ConflictError("An admin has set this answer aside, so it cannot be changed.")
    raise ConflictError("This review has its verdict. Change that instead.")


def _check_succession(earlier: Reading | None, answer: Answer, first: Question) -> None:
    if earlier is None:
        if answer.supersedes or answer.outcome == Outcome.WITHDRAWN:
            raise ConflictError("There is no reading of this slide to correct.")
        return
    starts_afresh = earlier.outcome == Outcome.WITHDRAWN and answer.supersedes is None
    if answer.supersedes != earlier.id and not starts_afresh:
        raise AnsweredAlreadyError(
            "You have already given another answer.",
            supersedes=earlier.id,
            standing=in_words(earlier, first) or earlier.outcome.replace("_", " "),
        )


def in_words(answer: Reading | Review, question: Question) -> str | None:
    if answer.label is None or question.scheme_kind is None:
        return answer.label
    return answer.gleason or class_titles(question.scheme, answer.label).full


def _advance(session: Session, assignment: Assignment, outcome: Outcome) -> None:
    takes_back = assignment.state == AssignmentState.ANSWERED and outcome in NO_ANSWER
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
