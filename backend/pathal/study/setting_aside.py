"""Taking all of a reader's answers out of the labels, having others give them, and undoing that."""

from collections.abc import Sequence

from pydantic import Field
from sqlalchemy import Select, select, update
from sqlalchemy.orm import joinedload

from pathal.core.schemas import Output
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.labelling import current_label, queue
from pathal.study.labelling.testimony import Testimony
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    GivenAnswer,
    Purpose,
    QueueEntry,
    Reading,
)
from pathal.study.questions.asked import questions_of
from pathal.study.readers_work import when_closed


class SetAside(Output):
    readings: int
    queued: int = Field(description="The rest have a verdict, or enough other answers.")


class Restored(Output):
    readings: int


def set_aside(session: Session, actor: User | None, project: Project, reader: User) -> SetAside:
    """Each answer's seat in the queue is free again, for someone else. Later answers count."""
    lock(session, project)
    theirs = _assignments(project, reader, AssignmentState.ANSWERED)
    assignments = session.scalars(theirs.options(joinedload(Assignment.entry))).all()
    _mark_answers(session, theirs, aside=True)
    needed = _left_short(session, project, [each.entry for each in assignments])
    for entry in needed:
        if entry.state == EntryState.WITHDRAWN:  # The answers that never came are not needed.
            entry.state, entry.answers_needed = EntryState.DONE, queue.answers_to(session, entry)
    for assignment in assignments:
        assignment.state = AssignmentState.SET_ASIDE
    queue.settle(session, *needed)
    current_label.refresh(session, project, (each.slide_id for each in assignments))
    done = SetAside(
        readings=len(assignments),
        queued=sum(entry.state == EntryState.OPEN for entry in needed),
    )
    if assignments:
        audit_log.record(session, actor, "reader.set-aside", project, reader.id, **dict(done))
    return done


def restore(session: Session, actor: User | None, project: Project, reader: User) -> Restored:
    """Answers that others have given meanwhile count too, so a slide may now be disputed."""
    lock(session, project)
    theirs = _assignments(project, reader, AssignmentState.SET_ASIDE)
    assignments = session.scalars(theirs.options(joinedload(Assignment.entry))).all()
    _mark_answers(session, theirs, aside=False)
    for assignment in assignments:
        assignment.state = AssignmentState.ANSWERED
    waiting = [each.entry for each in assignments if each.entry.state == EntryState.OPEN]
    queue.settle(session, *waiting)
    current_label.refresh(session, project, (each.slide_id for each in assignments))
    if of_a_round := next((entry for entry in waiting if entry.round_id), None):
        when_closed(session, project, of_a_round)
    done = Restored(readings=len(assignments))
    if assignments:
        audit_log.record(session, actor, "reader.restored", project, reader.id, **dict(done))
    return done


def _assignments(project: Project, reader: User, state: AssignmentState) -> Select[Assignment]:
    theirs = select(Assignment).filter_by(user_id=reader.id, state=state).join(QueueEntry)
    return theirs.filter_by(project_id=project.id, purpose=Purpose.GRADING)


def _mark_answers(session: Session, assignments: Select[Assignment], *, aside: bool) -> None:
    """Not those that are aside for another reason, such as a class that is being split."""
    ids = assignments.with_only_columns(Assignment.id)
    readings = select(Reading.id).where(Reading.assignment_id.in_(ids))
    wanted = ~GivenAnswer.set_aside if aside else GivenAnswer.with_its_reader
    answers = update(GivenAnswer).where(GivenAnswer.reading_id.in_(readings), wanted)
    session.execute(answers.values(set_aside=aside, with_its_reader=aside))


def _left_short(
    session: Session, project: Project, entries: Sequence[QueueEntry]
) -> list[QueueEntry]:
    """Those with no verdict, and too few answers that count, on a question that they need."""
    questions = questions_of(project)
    testimony = Testimony(session, questions, list({entry.slide_id for entry in entries}))
    short = set[QueueEntry]()
    for question in questions:
        subjects = {each: slides for slides in testimony.subjects(question) for each in slides}
        for entry in entries:
            slides = subjects[entry.slide_id]
            readers = {said.user_id for said in testimony.answers(question.id, slides)} - {None}
            is_settled = len(readers) >= entry.answers_needed or testimony.review(
                question.id, slides
            )
            if not is_settled and (question.required or question.id == entry.question_id):
                short.add(entry)
    return list(short)
