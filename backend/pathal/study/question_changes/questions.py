"""Adding, changing and retiring questions."""

from collections.abc import Sequence

from sqlalchemy import select, update

from pathal.core.errors import ConflictError, PathalError
from pathal.core.questions import NewQuestion, QuestionTerms
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import UNFINISHED, Job
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.labelling import current_label
from pathal.study.models.labelling import EntryState, Purpose, QueueEntry
from pathal.study.models.labels import SlideLabel
from pathal.study.models.questions import Question
from pathal.study.models.rounds import PoolExit, PseudoLabel, Round
from pathal.study.questions.asked import (
    ask,
    get_question,
    questions_of,
    require_same_kind,
    set_terms,
)


def add_question(
    session: Session, actor: User | None, project: Project, wanted: NewQuestion
) -> Question:
    lock(session, project)
    question = ask(session, project, wanted)
    session.flush()
    current_label.refresh_question(session, project, question)
    audit_log.record(session, actor, "question.added", project, wanted.key, kind=wanted.kind)
    return question


def change_question(
    session: Session, actor: User | None, project: Project, key: str, terms: QuestionTerms
) -> Question:
    """Earlier answers stay as they are, even outside a new minimum or maximum."""
    lock(session, project)
    question = get_question(project, key)
    tolerance = question.tolerance
    set_terms(question, terms)
    if session.is_modified(question):
        given = terms.model_dump(include=set(QuestionTerms.model_fields))
        audit_log.record(session, actor, "question.changed", project, key, terms=given)
    if question.tolerance != tolerance:
        current_label.refresh_question(session, project, question)
    return question


def retire_question(session: Session, actor: User | None, project: Project, key: str) -> None:
    """Its answers and rounds are kept, and adding it again brings its labels back."""
    lock(session, project)
    question = get_question(project, key)
    if question.is_first:
        raise PathalError("The first question is always asked.")
    learning = select(Round.number).join(Job).where(Job.state.in_(UNFINISHED))
    if number := session.scalar(learning.where(Round.question == question)):
        raise ConflictError(f"Round {number} is learning it. Wait for that, or cancel it.")
    question.retired = True
    about_it = update(QueueEntry).filter_by(question_id=question.id, state=EntryState.OPEN)
    session.execute(about_it.filter_by(purpose=Purpose.REVIEW).values(state=EntryState.WITHDRAWN))
    guessed = select(PseudoLabel.slide_id).filter_by(project_id=project.id, ended_at=None)
    labelled = select(SlideLabel.slide_id).filter_by(question_id=question.id)
    slide_ids = session.scalars(guessed.union(labelled)).all()
    current_label.end_model_decisions(session, question, slide_ids, PoolExit.RETURN_ORIGINAL)
    audit_log.record(session, actor, "question.retired", project, key)


def ask_only(
    session: Session, actor: User | None, project: Project, wanted: Sequence[NewQuestion]
) -> None:
    """Make these the further questions."""
    lock(session, project)
    asked = {question.key: question for question in questions_of(project)[1:]}
    keys = {each.key for each in wanted}
    if len(keys) < len(wanted):
        raise PathalError("Two fields have the same key.")
    for key in asked.keys() - keys:
        retire_question(session, actor, project, key)
    for each in wanted:
        if each.key in asked:
            require_same_kind(asked[each.key], each)
            change_question(session, actor, project, each.key, each)
        else:
            add_question(session, actor, project, each)
