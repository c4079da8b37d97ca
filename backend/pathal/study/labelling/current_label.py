"""A slide's label: a reviewer's verdict, else the readers' agreed answer, else the imported one.

A verdict holds until an answer that it did not judge contradicts it. The slide is then disputed.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select, update

from pathal.core.labels import LabelScheme
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.study.labelling.queue import new_entry
from pathal.study.models.labelling import (
    Assignment,
    EntryState,
    Outcome,
    Purpose,
    QueueEntry,
    Reading,
    Reason,
)
from pathal.study.models.reviews import Review, Verdict
from pathal.study.models.rounds import PoolEntry, PoolExit, PseudoLabel, Round
from pathal.study.models.slides import LabelSource, LabelState, Slide

NO_ANSWER = (Outcome.DEFERRED, Outcome.WITHDRAWN)


class CurrentLabel(NamedTuple):
    state: LabelState
    source: LabelSource | None = None
    label: str | None = None
    gleason: str | None = None


def derive(readings: Sequence[Reading], review: Review | None) -> CurrentLabel:
    if review and review.verdict == Verdict.EXCLUDE:
        return CurrentLabel(LabelState.EXCLUDED, LabelSource.REVIEW)
    if review:
        return CurrentLabel(LabelState.LABELLED, LabelSource.REVIEW, review.label, review.gleason)
    by_readers = [reading for reading in readings if reading.user_id is not None]
    source = LabelSource.READERS if by_readers else LabelSource.IMPORTED
    answers = by_readers or readings
    if not answers:
        return CurrentLabel(LabelState.UNLABELLED)
    first = answers[0]
    agreed = all((other.outcome, other.label) == (first.outcome, first.label) for other in answers)
    if not agreed or first.outcome == Outcome.SECOND_OPINION:
        return CurrentLabel(LabelState.DISPUTED)
    if first.outcome != Outcome.GRADED:
        return CurrentLabel(LabelState(first.outcome.value), source)
    # 4+4 and 3+5 agree on the grade group but give no agreed score.
    scores = {answer.gleason for answer in answers} - {None}
    gleason = scores.pop() if len(scores) == 1 else None
    return CurrentLabel(LabelState.LABELLED, source, first.label, gleason)


def standing_readings(session: Session, slide: Slide) -> Sequence[Reading]:
    """The answers that decide the label. One of two blind readings decides nothing yet."""
    return session.scalars(
        select(Reading)
        .outerjoin(Assignment)
        .outerjoin(QueueEntry)
        .where(Reading.slide_id == slide.id, Reading.purpose == Purpose.GRADING, Reading.stands())
        .where(Reading.outcome.not_in(NO_ANSWER))
        .where(QueueEntry.state.is_distinct_from(EntryState.OPEN))
        .order_by(Reading.id)
    ).all()


def last_verdict(session: Session, *conditions: ColumnElement[bool]) -> Review | None:
    return session.scalar(select(Review).where(*conditions).order_by(Review.id.desc()).limit(1))


def _is_contested(session: Session, review: Review, readings: Sequence[Reading]) -> bool:
    """Saying again what the reviewer overruled, perhaps with another comment, is nothing new."""
    judged = session.scalars(select(Reading).where(Reading.id.in_(review.judged_reading_ids)))
    heard = {(each.user_id, each.outcome, each.label) for each in judged}
    return any(
        each.label != review.label or each.outcome == Outcome.SECOND_OPINION
        for each in readings
        if (each.user_id, each.outcome, each.label) not in heard
    )


def store(slide: Slide, current: CurrentLabel) -> bool:
    """Whether that changed anything."""
    if current == (slide.label_state, slide.label_source, slide.label, slide.gleason):
        return False
    slide.label_state, slide.label_source, slide.label, slide.gleason = current
    slide.label_version = (slide.label_version or 0) + 1
    return True


def refresh(session: Session, slide: Slide) -> None:
    """Derive the label again, and let go of what the old one had caused."""
    readings = standing_readings(session, slide)
    review = last_verdict(session, Review.slide_id == slide.id)
    contested = review is not None and _is_contested(session, review, readings)
    current = CurrentLabel(LabelState.DISPUTED) if contested else derive(readings, review)
    if not store(slide, current):
        return
    reviewed = current.source == LabelSource.REVIEW
    end_model_decisions(session, slide, PoolExit.REVIEWED if reviewed else PoolExit.RELABELLED)
    _withdraw_reviews(session, slide)
    if current.state == LabelState.DISPUTED:
        position = 1 - _spread(readings, slide.project.scheme)
        session.add(new_entry(slide.project, slide.id, Reason.DISPUTED, position))


def end_model_decisions(session: Session, slide: Slide, pool_exit: PoolExit) -> None:
    session.execute(
        update(PseudoLabel)
        .where(PseudoLabel.slide_id == slide.id, PseudoLabel.ended_at.is_(None))
        .values(ended_at=now())
    )
    last_round = select(func.max(Round.number)).where(
        Round.project_id == slide.project_id, Round.metrics.is_not(None)
    )
    session.execute(
        update(PoolEntry)
        .where(PoolEntry.slide_id == slide.id, PoolEntry.exited_at.is_(None))
        .values(exited_at=now(), exit_round=last_round.scalar_subquery(), exit_reason=pool_exit)
    )


def _withdraw_reviews(session: Session, slide: Slide) -> None:
    session.execute(
        update(QueueEntry)
        .where(QueueEntry.slide_id == slide.id, QueueEntry.purpose == Purpose.REVIEW)
        .where(QueueEntry.state == EntryState.OPEN)
        .values(state=EntryState.WITHDRAWN)
    )


def _spread(readings: Sequence[Reading], scheme: LabelScheme) -> float:
    """How far apart the readers are, from 0 to 1. The widest disputes are reviewed first."""
    grades = [scheme.classes.index(each.label) for each in readings if each.user_id and each.label]
    if not scheme.ordered or len(set(grades)) < 2:
        return 0.5
    return (max(grades) - min(grades)) / (len(scheme.classes) - 1)
