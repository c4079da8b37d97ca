"""The slides that are next in line, for a reader who would otherwise wait.

Each step leaves them on the goal's row. They bridge a round, the time until the next step, and the
last answers of a sample, which may call for more readings. No query here reads the cohort.
"""

from datetime import timedelta
from uuid import UUID

from sqlalchemy import exists, func, select

from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.jobs import JobState
from pathal.study.goals.attempts import present_sample
from pathal.study.goals.pacing import last_round
from pathal.study.goals.queueing import Wanted, enqueue, readers_at_work, still_unread
from pathal.study.labelling.queue import LEASED_AT_ONCE
from pathal.study.models.draws import Sample, SampleItem
from pathal.study.models.goals import ProjectGoal
from pathal.study.models.labelling import GivenAnswer, QueueEntry, Reading, Reason

RESERVE = 600
_LOOKED_AT = 30
# No person is quicker for long. A program that is must wait for the model, not read everything.
QUICKEST_READING = timedelta(seconds=1.5)


def draw_on_reserve(session: Session, goal: ProjectGoal, user_id: int, count: int) -> bool:
    """Queue up to so many ahead of their turn. False if none is. It needs the project's lock."""
    if not goal.reserve or (count := min(count, _allowance(session, goal, user_id))) <= 0:
        return False
    taken, rest = list[UUID](), goal.reserve
    while rest and not taken:  # A round or an admin may have queued them since.
        head, rest = rest[:_LOOKED_AT], rest[_LOOKED_AT:]
        taken = sorted(still_unread(session, goal, head), key=head.index)
    enqueue(session, goal, (Wanted(each, Reason.SPARE) for each in taken[:count]))
    goal.reserve = taken[count:] + rest
    return bool(taken)


def _allowance(session: Session, goal: ProjectGoal, user_id: int) -> int:
    readers = len(readers_at_work(session, goal.project) | {user_id})
    last, sample = last_round(session, goal), present_sample(session, goal)
    if sample and not _has_new_error(session, goal, sample):
        # These are wasted if the sample bears the model out, so they last only a few readings.
        since, allowed = sample.created_at, 2 * LEASED_AT_ONCE * (readers - 1)
    else:
        since = (
            last.job.created_at if last and last.job.state != JobState.DONE else goal.advanced_at
        )
        allowed = readers * (LEASED_AT_ONCE + (now() - since) // QUICKEST_READING)
    given = select(func.count()).where(
        QueueEntry.project_id == goal.project_id,
        QueueEntry.reason == Reason.SPARE,
        QueueEntry.created_at >= since,
    )
    return allowed - session.scalars(given).one()


def _has_new_error(session: Session, goal: ProjectGoal, sample: Sample) -> bool:
    """Whether a sampled slide has had another answer than the model's since the last step."""
    differs = exists().where(
        SampleItem.sample_id == sample.id,
        SampleItem.slide_id == Reading.slide_id,
        Reading.project_id == goal.project_id,
        Reading.created_at > goal.advanced_at,
        GivenAnswer.reading_id == Reading.id,
        GivenAnswer.question_id == goal.question_id,
        GivenAnswer.class_id.is_distinct_from(SampleItem.class_id),
    )
    return session.scalars(select(differs)).one()
