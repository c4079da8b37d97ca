"""A goal's slides in the grading queue: what a step wants changed, and changing it."""

import random
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import exists, select, update

from pathal.platform.columns import now
from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.study.labelling.queue import grading_entry, open_entries
from pathal.study.models.goals import ProjectGoal
from pathal.study.models.labelling import (
    Assignment,
    AssignmentState,
    EntryState,
    Purpose,
    QueueEntry,
    Reading,
    Reason,
)
from pathal.study.models.labels import LABEL_STATE, LabelState, SlideLabel
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Slide, SlideState

_AT_WORK = timedelta(minutes=5)
_IS_WAITING = (QueueEntry.state == EntryState.OPEN) & (QueueEntry.purpose == Purpose.GRADING)
_IS_HANDED_OUT = exists().where(Assignment.entry_id == QueueEntry.id).correlate(QueueEntry)
_IS_READABLE = (Slide.state == SlideState.READY) & Slide.has_image


class Entry(NamedTuple):
    id: int
    slide_id: UUID
    is_ours: bool  # A goal queued it, and may take it back.
    is_handed_out: bool
    is_begun: bool
    is_readable: bool


class Wanted(NamedTuple):
    slide_id: UUID
    reason: Reason
    round_id: int | None = None


class GradingQueue:
    """As it was at a step's instant, with the step's changes. It writes only in `withdraw`."""

    def __init__(self, session: Session, goal: ProjectGoal) -> None:
        goals_rounds = select(Round.id).where(
            Round.project_id == goal.project_id, Round.goal_id.is_not(None)
        )
        is_ours = QueueEntry.reason.in_((Reason.DOUBTFUL, Reason.SAMPLE, Reason.SPARE)) | (
            (QueueEntry.reason == Reason.INFORMATIVE) & QueueEntry.round_id.in_(goals_rounds)
        )
        found = session.execute(
            select(QueueEntry.id, QueueEntry.slide_id, is_ours.label("is_ours"))
            .add_columns(
                _IS_HANDED_OUT.label("is_handed_out"), QueueEntry.is_begun().label("is_begun")
            )
            .add_columns(_IS_READABLE.label("is_readable"))
            .join_from(QueueEntry, Slide)
            .where(QueueEntry.project_id == goal.project_id, _IS_WAITING)
        )
        self.entries = [Entry(*row) for row in found]
        self.added: list[Wanted] = []
        self._unwanted: list[int] = []
        self._from_readers = False

    @property
    def slides(self) -> set[UUID]:
        return {each.slide_id for each in self.entries} | {each.slide_id for each in self.added}

    @property
    def spoken_for(self) -> set[UUID]:
        """Slides that will be read whatever the goal decides."""
        return {each.slide_id for each in self.entries if each.is_handed_out or not each.is_ours}

    @property
    def stock(self) -> int:
        """How many slides nobody has been handed yet."""
        untouched = sum(each.is_readable and not each.is_handed_out for each in self.entries)
        return untouched + len(self.added)

    def add(self, slide_ids: Iterable[UUID], reason: Reason, round_id: int | None = None) -> None:
        self.added += (Wanted(each, reason, round_id) for each in set(slide_ids) - self.slides)

    def take_back(self, *, but: Collection[UUID] = (), from_readers: bool = False) -> None:
        """What a goal queued and no longer needs."""
        unwanted = {
            each.id
            for each in self.entries
            if each.is_ours and each.slide_id not in but and not each.is_begun
            if from_readers or not each.is_handed_out
        }
        self.entries = [each for each in self.entries if each.id not in unwanted]
        self._unwanted += unwanted
        self._from_readers |= from_readers

    def withdraw(self, session: Session) -> None:
        """Under the project's lock. What a reader has taken up since the instant stays theirs."""
        is_free = ~QueueEntry.is_begun() if self._from_readers else ~_IS_HANDED_OUT
        entries = update(QueueEntry).where(_IS_WAITING, is_free).values(state=EntryState.WITHDRAWN)
        for part in in_parts(self._unwanted):
            session.connection().execute(entries.where(QueueEntry.id.in_(part)))


def still_unread(session: Session, goal: ProjectGoal, slide_ids: Sequence[UUID]) -> set[UUID]:
    """Those that can be read, and have neither a label nor a place in the queue."""
    is_queued = exists().where(QueueEntry.slide_id == Slide.id, _IS_WAITING)
    slides = select(Slide.id).outerjoin(SlideLabel, SlideLabel.of(goal.question))
    is_unread = _IS_READABLE, LABEL_STATE == LabelState.UNLABELLED, ~is_queued
    return set(session.scalars(slides.where(Slide.id.in_(slide_ids), *is_unread)))


def enqueue(session: Session, goal: ProjectGoal, wanted: Iterable[Wanted]) -> None:
    """As any other slide: at a random place, and for the usual number of readings."""
    rng = random.Random()
    session.add_all(grading_entry(goal.project, *each, rng, goal.question) for each in wanted)


def has_stock(session: Session, project: Project) -> bool:
    untouched = open_entries(project, Purpose.GRADING).where(~_IS_HANDED_OUT)
    return session.scalars(select(untouched.exists())).one()


def readers_at_work(session: Session, project: Project) -> set[int]:
    """Those who hold a slide, or have just answered one."""
    holding = (
        open_entries(project, Purpose.GRADING)
        .with_only_columns(Assignment.user_id)
        .join(QueueEntry)
        .where(Assignment.state == AssignmentState.OPEN, Assignment.lease_expires_at > now())
    )
    answering = select(Reading.user_id).where(
        Reading.project_id == project.id, Reading.created_at > now() - _AT_WORK
    )
    return set(filter(None, session.scalars(holding.union(answering))))
