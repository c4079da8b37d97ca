"""A goal's slides in the grading queue. Callers hold the project's lock."""

import random
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import exists, func, select, update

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
from pathal.study.models.rounds import Round

_AT_WORK = timedelta(minutes=5)
_HANDED_OUT = exists().where(Assignment.entry_id == QueueEntry.id).correlate(QueueEntry)


class Entry(NamedTuple):
    id: int
    slide_id: UUID
    is_ours: bool  # A goal queued it, and may take it back.
    is_handed_out: bool
    is_begun: bool  # It has one of several answers, which alone must not become the label.


class GradingQueue:
    def __init__(self, session: Session, goal: ProjectGoal) -> None:
        self._session, self._goal = session, goal
        goals_rounds = select(Round.id).where(
            Round.project_id == goal.project_id, Round.goal_id.is_not(None)
        )
        is_ours = QueueEntry.reason.in_((Reason.DOUBTFUL, Reason.SAMPLE, Reason.SPARE)) | (
            (QueueEntry.reason == Reason.INFORMATIVE) & QueueEntry.round_id.in_(goals_rounds)
        )
        is_begun = _HANDED_OUT.where(Assignment.state == AssignmentState.ANSWERED)
        facts = is_ours.label("is_ours"), _HANDED_OUT.label("handed_out"), is_begun.label("begun")
        found = session.execute(
            select(QueueEntry.id, QueueEntry.slide_id, *facts)
            .where(QueueEntry.project_id == goal.project_id, QueueEntry.state == EntryState.OPEN)
            .where(QueueEntry.purpose == Purpose.GRADING)
        )
        self.entries = [Entry(*row) for row in found]  # Without those that are added from now on.
        self.slides = {entry.slide_id for entry in self.entries}

    @property
    def spoken_for(self) -> set[UUID]:
        """Slides that will be read whatever the goal decides."""
        return {each.slide_id for each in self.entries if each.is_handed_out or not each.is_ours}

    def add(self, slide_ids: Iterable[UUID], reason: Reason, round_: Round | None = None) -> None:
        """As any other slide: at a random place, and for the usual number of readings."""
        project, question, rng = self._goal.project, self._goal.question, random.Random()
        fresh = set(slide_ids) - self.slides
        self._session.add_all(
            grading_entry(project, each, reason, round_.id if round_ else None, rng, question)
            for each in fresh
        )
        self.slides |= fresh

    def take_back(self, *, but: Collection[UUID] = (), from_readers: bool = False) -> None:
        """Withdraw what a goal queued and no longer needs."""
        unwanted = {
            each.id
            for each in self.entries
            if each.is_ours and each.slide_id not in but and not each.is_begun
            if from_readers or not each.is_handed_out
        }
        withdrawal = update(QueueEntry).values(state=EntryState.WITHDRAWN)
        for part in in_parts(list(unwanted)):
            self._session.execute(withdrawal.where(QueueEntry.id.in_(part)))
        self.slides -= {each.slide_id for each in self.entries if each.id in unwanted}
        self.entries = [each for each in self.entries if each.id not in unwanted]
        self.slides |= {each.slide_id for each in self.entries}


def stock(session: Session, project: Project) -> int:
    """How many slides nobody has been handed yet."""
    waiting = open_entries(project, Purpose.GRADING).where(~_HANDED_OUT)
    return session.scalars(waiting.with_only_columns(func.count(QueueEntry.id))).one()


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
