"""Freezing a project as it stands, and taking it up again. Both are safe to repeat."""

from sqlalchemy import select

from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import Job, JobKind, JobState
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock_even_if_archived, require_undeleted
from pathal.study.cohort.encoding import schedule_encoding
from pathal.study.goals.service import present_goal
from pathal.study.goals.stepping import advance


def archive(session: Session, actor: User | None, project: Project) -> None:
    """The queue and its leases stay, so that an answer which was on its way can be sent later."""
    if lock_even_if_archived(session, project):
        return
    if goal := present_goal(session, project):
        advance(session, goal, keep_lock=True)  # Its figures must hold for the last answer too.
    archived_at = now()
    jobs.cancel_all(session, actor, jobs.unfinished(session, project))
    project.archived_at = archived_at
    audit_log.record(session, actor, "project.archived", project)


def unarchive(session: Session, actor: User | None, project: Project) -> None:
    if not lock_even_if_archived(session, project):
        return
    require_undeleted(project)
    stopped = select(Job.id).filter_by(
        project=project, kind=JobKind.ENCODE, state=JobState.CANCELLED
    )
    was_encoding = session.scalar(stopped.where(Job.finished_at >= project.archived_at).limit(1))
    project.archived_at = None
    audit_log.record(session, actor, "project.unarchived", project)
    if was_encoding:
        schedule_encoding(session, actor, project)
