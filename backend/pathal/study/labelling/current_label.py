"""Keeping the labels table, and all that hangs on a label, in step with answers and verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import func, insert, select, update

from pathal.platform.columns import now
from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.study.labelling.deriving import DISPUTED, UNLABELLED, CurrentLabel, deciding, derive
from pathal.study.labelling.queue import new_entry
from pathal.study.labelling.testimony import Testimony
from pathal.study.models.labelling import (
    EntryState,
    GivenAnswer,
    Purpose,
    QueueEntry,
    Reading,
    Reason,
)
from pathal.study.models.labels import SET_ASIDE, LabelSource, SlideLabel
from pathal.study.models.questions import Question, QuestionClass
from pathal.study.models.reviews import Review
from pathal.study.models.rounds import PoolEntry, PoolExit, PseudoLabel, Round
from pathal.study.questions.asked import first_question, questions_of

Labels = dict[UUID, CurrentLabel]


def refresh(session: Session, project: Project, slide_ids: Iterable[UUID]) -> None:
    """Derive these slides' labels again, and let go of what the old ones had caused.

    The caller holds the project's lock.
    """
    questions = questions_of(project)
    testimony = Testimony(session, questions, list(set(slide_ids)))
    stored = _stored(session, testimony.slide_ids)
    in_review = _in_review(session, testimony.slide_ids)
    set_aside: Labels = {}
    for question in questions:
        labels = _derive_all(question, testimony, set_aside)
        if question.is_first:
            set_aside = {key: label for key, label in labels.items() if label.state in SET_ASIDE}
        changed = _store(session, question, labels, stored[question.id])
        reviewed = {key for key in changed if labels[key].source == LabelSource.REVIEW}
        end_model_decisions(session, question, list(reviewed), PoolExit.REVIEWED)
        end_model_decisions(session, question, list(changed - reviewed), PoolExit.RELABELLED)
        waiting = in_review[question.id]
        for slide_id in changed & waiting.keys():
            for entry in waiting.pop(slide_id):
                entry.state = EntryState.WITHDRAWN
        disputed = {key for key, label in labels.items() if label == DISPUTED}
        session.add_all(_disputes(project, question, testimony, disputed, set(waiting)))


def refresh_question(session: Session, project: Project, question: Question) -> None:
    """After it is added, or what agrees has changed. A slide that is set aside is so for it too."""
    answered = select(Reading.slide_id).join(GivenAnswer).filter_by(question_id=question.id)
    first = first_question(project)
    set_aside = select(SlideLabel.slide_id).where(
        SlideLabel.question_id.in_((first.id, question.id)), SlideLabel.state.in_(SET_ASIDE)
    )
    refresh(session, project, session.scalars(answered.union(set_aside)))


def refresh_class(session: Session, project: Project, found: QuestionClass) -> None:
    """After it is merged or restored, with all that was merged into it."""
    moved = {found.id}
    for _ in found.question.merged:
        moved |= {each.id for each in found.question.merged if each.merged_into_id in moved}
    answered = select(Reading.slide_id).join(GivenAnswer).where(GivenAnswer.class_id.in_(moved))
    ruled = select(Review.slide_id).where(Review.class_id.in_(moved))
    refresh(session, project, session.scalars(answered.union(ruled)))


def end_model_decisions(
    session: Session, question: Question, slide_ids: Sequence[UUID], pool_exit: PoolExit
) -> None:
    its_rounds = select(Round.id).filter_by(question_id=question.id)
    last_round = select(func.max(Round.number)).where(
        Round.project_id == question.project_id, Round.metrics.is_not(None)
    )
    for part in in_parts(slide_ids):
        session.execute(
            update(PseudoLabel)
            .where(PseudoLabel.slide_id.in_(part), PseudoLabel.ended_at.is_(None))
            .where(PseudoLabel.round_id.in_(its_rounds))
            .values(ended_at=now())
        )
        session.execute(
            update(PoolEntry)
            .where(PoolEntry.slide_id.in_(part), PoolEntry.exited_at.is_(None))
            .where(PoolEntry.round_id.in_(its_rounds))
            .values(exited_at=now(), exit_round=last_round.scalar_subquery(), exit_reason=pool_exit)
        )


def _derive_all(question: Question, testimony: Testimony, set_aside: Labels) -> Labels:
    """A slide that the first question has set aside has no answer to any other."""
    meanings, labels = testimony.meanings[question.id], {}
    for slides in testimony.subjects(question):
        answers = testimony.answers(meanings.question_id, slides)
        label = derive(meanings, answers, testimony.verdict(meanings.question_id, slides))
        labels.update(dict.fromkeys(slides, label))
    return labels | set_aside


Stored = dict[UUID, tuple[CurrentLabel, int]]  # With its version.


def _stored(session: Session, slide_ids: Sequence[UUID]) -> dict[int, Stored]:
    columns = (SlideLabel.__table__.c[name] for name in CurrentLabel._fields)
    rows = select(SlideLabel.question_id, SlideLabel.slide_id, SlideLabel.version, *columns)
    stored = defaultdict[int, Stored](dict)
    for part in in_parts(slide_ids):
        for question_id, slide_id, version, *label in session.execute(
            rows.where(SlideLabel.slide_id.in_(part))
        ):
            stored[question_id][slide_id] = CurrentLabel(*label), version
    return stored


def _store(session: Session, question: Question, labels: Labels, stored: Stored) -> set[UUID]:
    """Returns the slides whose label has changed."""
    new: list[dict[str, Any]] = []
    altered: list[dict[str, Any]] = []
    for slide_id, label in labels.items():
        before, version = stored.get(slide_id, (UNLABELLED, 0))
        if label != before:
            key = {"slide_id": slide_id, "question_id": question.id, "version": version + 1}
            (altered if slide_id in stored else new).append(key | label._asdict())
    if new:
        session.connection().execute(insert(SlideLabel), new)
    session.execute(update(SlideLabel), altered)
    return {row["slide_id"] for row in [*new, *altered]}


def _in_review(
    session: Session, slide_ids: Sequence[UUID]
) -> dict[int | None, dict[UUID, list[QueueEntry]]]:
    entries = select(QueueEntry).filter_by(purpose=Purpose.REVIEW, state=EntryState.OPEN)
    found = defaultdict[int | None, dict[UUID, list[QueueEntry]]](dict)
    for part in in_parts(slide_ids):
        for entry in session.scalars(entries.where(QueueEntry.slide_id.in_(part))):
            found[entry.question_id].setdefault(entry.slide_id, []).append(entry)
    return found


def _disputes(
    project: Project,
    question: Question,
    testimony: Testimony,
    disputed: set[UUID],
    in_review: set[UUID],
) -> Iterable[QueueEntry]:
    """One for each subject that has none, on the slide that was last read. The widest go first."""
    for slides in testimony.subjects(question) if disputed else ():
        if (shown := disputed.intersection(slides)) and in_review.isdisjoint(slides):
            answers = deciding(testimony.answers(question.id, slides))
            read = [said.slide_id for said in answers if said.slide_id in shown]
            spread = testimony.meanings[question.id].spread([said.value for said in answers])
            slide_id = read[-1] if read else min(shown)
            yield new_entry(project, slide_id, Reason.DISPUTED, 1 - spread, question=question)
