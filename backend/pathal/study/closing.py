"""The end of a project: freezing it as it stands, taking it up again, and deleting it.

A deletion takes its rows at once, and its files by a job. A lab's own files stay.
"""

import shutil
from datetime import timedelta
from pathlib import Path
from uuid import UUID

from sqlalchemy import select

from pathal.core.errors import ConflictError
from pathal.core.project_options import ProjectOptions
from pathal.platform import audit_log
from pathal.platform.columns import Base, now
from pathal.platform.database import Session, in_parts
from pathal.platform.jobs import service as jobs
from pathal.platform.models.accounts import User
from pathal.platform.models.audit_log import AuditEvent
from pathal.platform.models.jobs import DELETING, Job, JobKind, JobState
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock_even_if_archived, require_undeleted
from pathal.sources.imaging.formats import slide_files
from pathal.study.cohort.encoding import schedule_encoding
from pathal.study.cohort.folders import own_folders
from pathal.study.goals.service import present_goal
from pathal.study.goals.stepping import advance
from pathal.study.models.predictions import Prediction
from pathal.study.models.slides import Slide
from pathal.study.removal import Leftovers, delete_rows

_HEARTBEATS_TO_STOP = 2  # What a worker is given to notice that its job was cancelled.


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


def delete_project(session: Session, actor: User | None, project: Project) -> Job:
    """It must be archived. So a request that is repeated cannot hit a new project of that name."""
    session.lock_server()
    lock_even_if_archived(session, project)
    require_deletable(project)
    leftovers = _leftovers(session, project)
    for table in reversed(Base.metadata.sorted_tables):
        if "project_id" in table.c and table is not AuditEvent.__table__:
            delete_rows(session, table, table.c.project_id == project.id)
    project.name = f"{project.name} (deleted, {project.id})"  # No new name has brackets.
    project.options, project.encoding, project.feature_columns = ProjectOptions(), None, []
    project.deleted_at = now()
    audit_log.record(session, actor, "project.deleted", project)
    payload = leftovers.model_dump(mode="json")
    return jobs.enqueue(session, actor, project, JobKind.CLEAN_UP, payload)[0]


def require_deletable(project: Project) -> None:
    require_undeleted(project)
    if not project.archived_at:
        raise ConflictError(
            "Only an archived project can be deleted. Archive it first.",
            hint="The command is `pathal project archive`.",
        )


def _leftovers(session: Session, project: Project) -> Leftovers:
    found = Leftovers()
    slides = select(Slide.content_hash, Slide.stored_keys).where(Slide.project == project)
    for content_hash, keys in session.execute(slides):
        found.add(content_hash, *keys)
    predicted = select(Prediction.content_hash, Prediction.feature_key).join(Job)
    for content_hash, key in session.execute(predicted.where(Job.project == project)):
        found.add(content_hash, key)
    undone = select(Job).where(Job.project == project, Job.state != JobState.DONE)
    for job in session.scalars(undone).all():
        if job.kind in DELETING:  # Its row goes too, so its work passes to the new job.
            earlier = Leftovers.model_validate(job.payload)
            found.feature_keys |= earlier.feature_keys
            found.content_hashes |= earlier.content_hashes
        elif job.started_at and job.finished_at:
            grace = timedelta(seconds=_HEARTBEATS_TO_STOP * session.settings.heartbeat_seconds)
            found.quiet_at = max(filter(None, (found.quiet_at, job.finished_at + grace)))
            found.unhashed += _unhashed_slides(session, job)
    return found


def _unhashed_slides(session: Session, job: Job) -> list[str]:
    ids = list(map(UUID, job.payload["slides"])) if job.kind == JobKind.ENCODE else []
    paths = select(Slide.path).where(Slide.content_hash.is_(None))
    return [
        path for part in in_parts(ids) for path in session.scalars(paths.where(Slide.id.in_(part)))
    ]


def delete_own_folders(session: Session, project: Project) -> None:
    """Its models, evidence and uploads, but for an upload that is another project's slide."""
    settings = session.settings
    if (rounds := settings.rounds_folder / str(project.id)).exists():
        shutil.rmtree(rounds)
    for folder in filter(Path.is_dir, own_folders(settings, project)):
        inside = select(Slide.path).where(Slide.path.startswith(f"{folder}/", autoescape=True))
        used = filter(Path.exists, map(Path, session.scalars(inside)))
        kept = {file for path in used for file in slide_files(path)}
        for path in sorted({folder, *folder.rglob("*")} - kept, reverse=True):
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)
            elif not any(path.iterdir()):
                path.rmdir()
