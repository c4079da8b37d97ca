"""The commands that end a project."""

from typing import Annotated

import typer

from pathal.cli.common import ProjectArgument, in_project
from pathal.cli.output import JsonFlag, progress_bar, report


def archive(name: ProjectArgument, as_json: JsonFlag = False) -> None:
    """Stop a project's jobs and goal, and close it to readers. Its results can still be taken."""
    from pathal.study.closing import archiving

    with in_project(name) as (session, project):
        archiving.archive(session, None, project)
    report({"name": name, "archived": True}, f"'{name}' is archived.", as_json=as_json)


def unarchive(name: ProjectArgument, as_json: JsonFlag = False) -> None:
    """Bring an archived project back, as it was."""
    from pathal.study.closing import archiving

    with in_project(name) as (session, project):
        archiving.unarchive(session, None, project)
    report({"name": name, "archived": False}, f"'{name}' is open again.", as_json=as_json)


def delete(
    name: ProjectArgument,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete an archived project for good, with its readings, features, models and uploads."""
    from pathal.cli.waiting import owning_jobs, run_here
    from pathal.platform.database import Database
    from pathal.platform.models.jobs import Job
    from pathal.platform.models.projects import Project
    from pathal.study.closing.deleting import delete_project, require_deletable

    with in_project(name) as (_, project):
        require_deletable(project)
    if not yes:
        typer.confirm(f"Delete '{name}' and all its readings for good?", abort=True, err=True)
    database = Database.open()
    with owning_jobs(database), progress_bar() as progress:
        job_id = run_here(
            database,
            lambda session: delete_project(session, None, session.get_one(Project, project.id)),
            progress,
        )
    with database.transaction() as session:
        result = session.get_one(Job, job_id).result or {}
    summary = "Deleted. Earlier backups, and slide files outside the data folder, are untouched."
    if result["files_kept_for_other_slides"]:
        summary += " Some features stay, because another project has the same images."
    report(result, summary, as_json=as_json)
