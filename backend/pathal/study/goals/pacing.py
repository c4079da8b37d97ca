"""When a goal trains, so that no reader waits."""

from datetime import datetime, timedelta

from sqlalchemy import func, select

from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.study.goals.queueing import GradingQueue, readers_at_work
from pathal.study.labelling.queue import LEASED_AT_ONCE
from pathal.study.models.goals import ProjectGoal
from pathal.study.models.labelling import Reading
from pathal.study.models.rounds import Round
from pathal.study.rounds.service import newest_first

# After a round that failed or was cancelled. It doubles with each further one.
PAUSE_HEARTBEATS = 4
MAX_DOUBLINGS = 7


def last_round(session: Session, goal: ProjectGoal) -> Round | None:
    return session.scalar(newest_first(goal.project).where(Round.goal_id == goal.id).limit(1))


class Pace:
    def __init__(self, session: Session, goal: ProjectGoal, queue: GradingQueue, batch: int):
        self._session, self._goal, self._queue, self._batch = session, goal, queue, batch
        self._last = last_round(session, goal)
        self._in_hand = LEASED_AT_ONCE * len(readers_at_work(session, goal.project))
        # Slides that were deferred, or wait for a second reader, give no labels to learn from.
        handed_out = sum(entry.is_handed_out for entry in queue.entries)
        self.is_backed_up = handed_out - self._in_hand >= 2 * batch

    def is_round_due(self, *, needs_model: bool) -> bool:
        """A round starts as late as it can, to learn from the most labels, and yet ends in time."""
        session, last = self._session, self._last
        if last is None or last.metrics is None or (needs_model and last.folder):
            return True
        if self.is_backed_up:
            return False
        left, learnt = self._queue.stock, self._answers_since(last.job.created_at)
        if not left:
            return learnt > 0
        wait = timedelta(seconds=2 * (last.metrics.seconds + session.settings.heartbeat_seconds))
        lead = max(self._in_hand, self._answers_since(now() - wait))
        return learnt >= self._batch / 2 and left <= lead

    def is_resting(self) -> bool:
        last = self._last
        if not (last and last.metrics is None and last.job.finished_at):
            return False
        rounds = self._session.scalars(newest_first(last.project).limit(MAX_DOUBLINGS + 1)).all()
        stopped = next((at for at, each in enumerate(rounds) if each.metrics), len(rounds))
        seconds = self._session.settings.heartbeat_seconds * PAUSE_HEARTBEATS * 2 ** (stopped - 1)
        return now() < last.job.finished_at + timedelta(seconds=seconds)

    @property
    def failure(self) -> str | None:
        last = self._last
        return f"Round {last.number} failed. {last.job.error}" if last and last.job.error else None

    def _answers_since(self, moment: datetime) -> int:
        recent = Reading.project_id == self._goal.project_id, Reading.created_at > moment
        return self._session.scalars(select(func.count()).where(*recent)).one()
