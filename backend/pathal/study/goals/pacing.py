"""When a goal trains and queues, so that no reader waits. Callers hold the project's lock."""

from datetime import datetime, timedelta

from sqlalchemy import func, select

from pathal.core.errors import ConflictError
from pathal.core.round_settings import RoundSettings
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.jobs import JobKind
from pathal.study.goals.attempts import present_sample
from pathal.study.goals.queueing import GradingQueue, readers_at_work, stock
from pathal.study.labelling.queue import LEASED_AT_ONCE
from pathal.study.models.goals import GoalState, ProjectGoal
from pathal.study.models.labelling import QueueEntry, Reading, Reason
from pathal.study.models.rounds import Round
from pathal.study.rounds.service import launch, newest_first

# After a round that failed or was cancelled. It doubles with each further one.
PAUSE_HEARTBEATS = 4
MAX_DOUBLINGS = 7
# No person is quicker for long. A program that is must wait for the model, not read everything.
QUICKEST_READING = timedelta(seconds=3)


def last_round(session: Session, goal: ProjectGoal) -> Round | None:
    return session.scalar(newest_first(goal.project).where(Round.goal_id == goal.id).limit(1))


class Pace:
    def __init__(self, session: Session, goal: ProjectGoal, queue: GradingQueue, batch: int):
        self._session, self._goal, self._batch = session, goal, batch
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
        left, learnt = stock(session, last.project), self._answers_since(last.job.created_at)
        if not left:
            return learnt > 0
        wait = timedelta(seconds=2 * (last.metrics.seconds + session.settings.heartbeat_seconds))
        lead = max(self._in_hand, self._answers_since(now() - wait))
        return learnt >= self._batch / 2 and left <= lead

    def train(self, *, has_model: bool) -> str | None:
        """Returns what is wrong, if it cannot. Until there is a model, the round picks a batch."""
        session, project, last = self._session, self._goal.project, self._last
        if jobs.unfinished(session, project, JobKind.ROUND):
            return None
        if last and last.metrics is None and now() < self._end_of_pause(last):
            return last.job.error and f"Round {last.number} failed. {last.job.error}"
        picks = 0 if has_model or stock(session, project) > self._batch else self._batch
        settings = RoundSettings(informative=picks, confident=0, noisy=0)
        try:
            launch(session, None, project, settings).goal_id = self._goal.id
        except ConflictError as error:
            return str(error)
        return None

    def _end_of_pause(self, last: Round) -> datetime:
        session = self._session
        rounds = session.scalars(newest_first(last.project).limit(MAX_DOUBLINGS + 1)).all()
        stopped = next((at for at, each in enumerate(rounds) if each.metrics), len(rounds))
        seconds = session.settings.heartbeat_seconds * PAUSE_HEARTBEATS * 2 ** (stopped - 1)
        return (last.job.finished_at or now()) + timedelta(seconds=seconds)

    def _answers_since(self, moment: datetime) -> int:
        recent = Reading.project_id == self._goal.project_id, Reading.created_at > moment
        return self._session.scalars(select(func.count()).where(*recent)).one()


def spare_slides_due(session: Session, goal: ProjectGoal, user_id: int) -> int:
    """How many slides may be queued ahead of their turn, for a reader who has none.

    They bridge a round, or the last answers of a sample, which may call for more readings.
    """
    if goal.progress.state not in (GoalState.LEARNING, GoalState.CHECKING):
        return 0
    readers = len(readers_at_work(session, goal.project) | {user_id})
    last, sample = last_round(session, goal), present_sample(session, goal)
    if sample:
        is_awaited = goal.progress.sample_answered < sample.size
        since, at_once = sample.created_at, LEASED_AT_ONCE
        allowed = 2 * LEASED_AT_ONCE * (readers - 1) if is_awaited else 0
    elif last and (last.metrics is None or jobs.unfinished(session, goal.project, JobKind.ROUND)):
        since, at_once = last.job.created_at, LEASED_AT_ONCE * readers
        allowed = readers * (LEASED_AT_ONCE + (now() - since) // QUICKEST_READING)
    else:
        return 0
    given = select(func.count()).where(
        QueueEntry.project_id == goal.project_id,
        QueueEntry.reason == Reason.SPARE,
        QueueEntry.created_at >= since,
    )
    return max(0, min(at_once, allowed - session.scalars(given).one()))
