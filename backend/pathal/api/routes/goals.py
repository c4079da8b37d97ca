from fastapi import APIRouter

from pathal.api.access import Admin, Db
from pathal.core.finishing import Goal
from pathal.reports.goal import GoalView, goal_view
from pathal.study.goals import service

router = APIRouter(prefix="/projects/{name}/goal", tags=["goal"])


@router.put("")
def set_goal(session: Db, admin: Admin, body: Goal) -> GoalView:
    """From now on the service runs the study. Safe to repeat. Other terms replace the goal."""
    return goal_view(session, service.set_goal(session, admin.user, admin.project, body))


@router.get("")
def get_goal(session: Db, admin: Admin) -> GoalView:
    """The last goal, even if it has ended. 404 if there never was one."""
    service.catch_up(session, admin.project)
    return goal_view(session, service.get_goal(session, admin.project))


@router.delete("")
def end_goal(session: Db, admin: Admin) -> GoalView:
    """Readings stay. The goal's slides leave the queue, and its pseudo-labels end."""
    return goal_view(session, service.end_goal(session, admin.user, admin.project))
