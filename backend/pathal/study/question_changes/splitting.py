"""Having a class read again, so that readers can share its slides out among new ones."""

import random
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import select, update

from pathal.platform import audit_log
from pathal.platform.database import Session, in_parts
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.labelling import current_label, queue
from pathal.study.labelling.testimony import Testimony
from pathal.study.models.labelling import (
    Assignment,
    EntryState,
    GivenAnswer,
    Purpose,
    QueueEntry,
    Reading,
    Reason,
)
from pathal.study.models.labels import LabelState, SlideLabel
from pathal.study.models.questions import Question, QuestionClass
from pathal.study.models.reviews import Review
from pathal.study.models.rounds import PoolExit, PseudoLabel, Round
from pathal.study.models.slides import Slide
from pathal.study.question_changes.classes import require_unmerged


def read_again(session: Session, actor: User | None, project: Project, found: QuestionClass) -> int:
    """Their answers to this question are set aside, so those who gave them may read them again.

    Returns how many slides were queued.
    """
    lock(session, project)
    require_unmerged(found)
    question, in_class = found.question, _slides_in(session, found)
    subjects = Testimony(session, [question], list(in_class)).subjects(question)
    slide_ids = [slide_id for slides in subjects for slide_id in slides]
    for part in in_parts(slide_ids):
        _set_aside(session, question, part)
    entries = queue.open_entries(project, Purpose.GRADING).filter_by(question_id=question.id)
    waiting = set(session.scalars(entries.with_only_columns(QueueEntry.slide_id)))
    rng = random.Random()
    session.add_all(
        queue.grading_entry(
            project, min(in_class.intersection(slides)), Reason.RE_READ, None, rng, question
        )
        for slides in subjects
        if waiting.isdisjoint(slides)
    )
    current_label.refresh(session, project, slide_ids)
    current_label.end_model_decisions(
        session, question, _guessed(session, found), PoolExit.RELABELLED
    )
    audit_log.record(
        session, actor, "class.read-again", project, found.id, name=found.name, slides=len(subjects)
    )
    return len(subjects)


def _slides_in(session: Session, found: QuestionClass) -> set[UUID]:
    """Those that have the class, and those for which a reader's word for it is not yet settled."""
    question = found.question
    own_ids = [key for key, now in question.classes_now.items() if now is found]
    said = (
        select(Reading.slide_id)
        .join(GivenAnswer)
        .where(Reading.purpose == Purpose.GRADING, Reading.stands(), ~GivenAnswer.set_aside)
        .where(GivenAnswer.class_id.in_(own_ids))
    )
    half_read = said.join(Assignment, Assignment.id == Reading.assignment_id).join(QueueEntry)
    labels = select(SlideLabel.slide_id).join(Slide, SlideLabel.of(question) & ~Slide.companion)
    disputed = (SlideLabel.state == LabelState.DISPUTED) & SlideLabel.slide_id.in_(said)
    return {
        *session.scalars(labels.where((SlideLabel.label == found.name) | disputed)),
        *session.scalars(half_read.where(QueueEntry.state == EntryState.OPEN)),
    }


def _set_aside(session: Session, question: Question, slide_ids: Sequence[UUID]) -> None:
    readings = select(Reading.id).where(Reading.slide_id.in_(slide_ids))
    for table, theirs in (
        (GivenAnswer, GivenAnswer.reading_id.in_(readings)),
        (Review, Review.slide_id.in_(slide_ids)),
    ):
        answers = update(table).filter_by(question_id=question.id).where(theirs)
        session.execute(answers.values(set_aside=True))
    # One reading of two would otherwise hold a seat with an answer that no longer counts.
    entries = update(QueueEntry).filter_by(purpose=Purpose.GRADING, state=EntryState.OPEN)
    entries = entries.where(QueueEntry.slide_id.in_(slide_ids), QueueEntry.is_begun())
    session.execute(entries.values(state=EntryState.WITHDRAWN))


def _guessed(session: Session, found: QuestionClass) -> list[UUID]:
    rounds = session.scalars(select(Round).filter_by(question_id=found.question_id)).all()
    in_force = select(PseudoLabel.slide_id).filter_by(ended_at=None)
    return [
        slide_id
        for round_ in rounds
        for name, now in round_.names_now.items()
        if now == found.name
        for slide_id in session.scalars(in_force.filter_by(round_id=round_.id, label=name))
    ]
