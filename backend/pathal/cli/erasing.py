"""The commands that cannot be undone."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.cli.common import ProjectArgument, in_project
from pathal.cli.output import JsonFlag, progress_bar, report

if TYPE_CHECKING:
    from pathal.platform.database import Session
    from pathal.platform.models.jobs import Job
    from pathal.platform.models.projects import Project

YesFlag = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


def erase(
    project: ProjectArgument,
    patient: Annotated[str, typer.Argument(help="Their identifier, or a lone slide's file name.")],
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase a patient who has withdrawn, with their slides, readings and features."""
    from pathal.study.erasure.service import erase_patient, find_patient

    with in_project(project) as (session, found):
        patient_id = find_patient(session, found, patient)
    if not yes:
        typer.confirm(f"Erase '{patient}' from '{project}' for good?", abort=True, err=True)
    _run(found, lambda session, it: erase_patient(session, None, it, patient_id), as_json=as_json)


def delete(name: ProjectArgument, yes: YesFlag = False, as_json: JsonFlag = False) -> None:
    """Delete an archived project for good, with its readings, features, models and uploads."""
    from pathal.study.closing import delete_project, require_deletable

    with in_project(name) as (_, found):
        require_deletable(found)
    if not yes:
        typer.confirm(f"Delete '{name}' and all its readings for good?", abort=True, err=True)
    _run(found, lambda session, it: delete_project(session, None, it), as_json=as_json)


def _run(
    project: "Project", start: Callable[["Session", "Project"], "Job"], *, as_json: bool
) -> None:
    """By the project's id, since its name may have passed to another while the user was asked."""
    from pathal.cli.waiting import owning_jobs, run_here
    from pathal.platform.database import Database
    from pathal.platform.models.projects import Project

    database = Database.open()
    with owning_jobs(database), progress_bar() as progress:
        job = run_here(
            database, lambda session: start(session, session.get_one(Project, project.id)), progress
        )
    assert job.result is not None
    summary = "Done. Earlier backups, and slide files outside the data folder, are untouched."
    if job.result["files_kept_for_other_slides"]:
        summary += " Some features stay, because another patient or project has the same image."
    report(job.result, summary, as_json=as_json)
