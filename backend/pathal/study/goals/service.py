"""Setting and ending a goal, and keeping it up to date."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import Select, exists, select, update

from pathal.core.errors import ConflictError, NotFoundError
from pathal.core.finishing import Goal
from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import Job
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.goals.pacing import last_round
from pathal.study.goals.queueing import GradingQueue, has_stock
from pathal.study.goals.reserve import RESERVE
from pathal.study.goals.stepping import IS_ANSWER, IS_OTHER_CHANGE, advance, events_after
from pathal.study.models.goals import GoalState, ProjectGoal
from pathal.study.models.rounds import PseudoLabel
from pathal.study.questions.asked import first_question

# Advancing reads the whole cohort, so while answers or encoded slides pour in, a large one is
# advanced less often, unless its slides are running out.
_SMALL_COHORT = 1000
_PAUSE_FOR_EACH_SLIDE = timedelta(milliseconds=1)
_TRIES = 3
# By project. Requests that find a goal behind wait for the first of them, and do not each read it.
_advancing = defaultdict[int, threading.Lock](threading.Lock)

logger = logging.getLogger(__name__)


def _newest_first(project: Project) -> Select[ProjectGoal]:
    return select(ProjectGoal).filter_by(project_id=project.id).order_by(ProjectGoal.number.desc())


def present_goal(session: Session, project: Project) -> ProjectGoal | None:
    return session.scalar(_newest_first(project).filter_by(ended_at=None))


def get_goal(session: Session, project: Project, number: int | None = None) -> ProjectGoal:
    """Without a number, the last."""
    goals = _newest_first(project).filter_by(number=number) if number else _newest_first(project)
    if (goal := session.scalar(goals.limit(1))) is None:
        raise NotFoundError(f"The project has no goal{f' {number}' if number else ''}.")
    return goal


def set_goal(session: Session, actor: User | None, project: Project, terms: Goal) -> ProjectGoal:
    """Safe to repeat. Other terms end the present goal, and its readings count for the new one."""
    lock(session, project)
    question = first_question(project)
    terms.errors(question.scheme)
    goal = session.scalar(_newest_first(project).limit(1))
    if goal is None or goal.ended_at or goal.terms != terms:
        if goal and not goal.ended_at:
            end_goal(session, actor, project)
        number = goal.number + 1 if goal else 1
        goal = ProjectGoal(project=project, question=question, number=number, terms=terms)
        session.add(goal)
        audit_log.record(session, actor, "goal.set", project, number, **terms.model_dump())
        session.flush()
    catch_up(session, project, wholly=True)
    return goal


def end_goal(session: Session, actor: User | None, project: Project) -> ProjectGoal:
    """Safe to repeat. Readings stay. What the goal has queued or accepted does not."""
    lock(session, project)
    goal = get_goal(session, project)
    if goal.ended_at:
        return goal
    if round_ := last_round(session, goal):
        jobs.cancel_all(session, actor, [round_.job])
    if goal.met_at and _is_behind(session, goal):
        # Its labels can still be exported, so they must hold today.
        advance(session, goal, keep_lock=True)
    goal.ended_at, goal.reserve = now(), []
    goal.progress = goal.progress.model_copy(update={"state": GoalState.ENDED, "slides_left": None})
    queue = GradingQueue(session, goal)
    queue.take_back()
    queue.withdraw(session)
    session.execute(
        update(PseudoLabel).filter_by(goal_id=goal.id, ended_at=None).values(ended_at=goal.ended_at)
    )
    audit_log.record(session, actor, "goal.ended", project, goal.number)
    return goal


def catch_up(session: Session, project: Project, *, wholly: bool = False) -> None:
    """Advance the present goal, if anything has happened. This commits, and so keeps no lock."""
    goal = present_goal(session, project)
    if goal is None or project.archived_at or not (wholly or _is_behind(session, goal)):
        return
    session.commit()
    with _advancing[project.id]:
        session.refresh(goal)
        if wholly or _is_behind(session, goal):
            advance(session, goal)


@contextmanager
def up_to_date(session: Session, project: Project) -> Iterator[None]:
    """For reading what is published: one instant, at which a goal that claims to be met is so."""
    catch_up(session, project, wholly=True)
    for _ in range(_TRIES):
        session.see_one_instant()
        session.expire_all()
        goal = present_goal(session, project)
        if project.archived_at or not (goal and goal.met_at and _is_behind(session, goal)):
            yield
            session.commit()
            return
        session.commit()
        advance(session, goal, keep_lock=True)  # Else answers might come in during every step.
    raise ConflictError("The labels changed while the goal was being worked out. Try again.")


def _is_behind(session: Session, goal: ProjectGoal) -> bool:
    job_ended = exists().where(
        Job.project_id == goal.project_id, Job.finished_at > goal.advanced_at
    )
    news = events_after(goal, goal.seen_event_id)
    changed, went_on = session.execute(
        select(news.where(IS_OTHER_CHANGE), news.where(IS_ANSWER) | job_ended)
    ).one()
    if changed or goal.met_at:
        return bool(changed or went_on)
    idle = now() - goal.advanced_at
    if idle < (goal.progress.slides - _SMALL_COHORT) * _PAUSE_FOR_EACH_SLIDE:
        return went_on and not has_stock(session, goal.project) and len(goal.reserve) < RESERVE / 2
    # Time alone ends the pause after a failed round, and a new reader may have been let in.
    return went_on or idle.total_seconds() > 4 * session.settings.heartbeat_seconds


def advance_goals(session: Session) -> None:
    """Upkeep, so that a goal goes on while nobody is looking."""
    projects = select(Project).join(ProjectGoal).where(ProjectGoal.ended_at.is_(None))
    for project in session.scalars(projects).all():
        try:
            catch_up(session, project)
        except Exception:  # One project's fault must not stop the others, or the upkeep.
            logger.exception("The goal of project %d could not be advanced", project.id)
            session.rollback()
