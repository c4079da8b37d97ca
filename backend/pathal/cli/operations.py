from pathlib import Path
from typing import Annotated

import typer

from pathal.cli.common import ProjectArgument
from pathal.cli.output import JsonFlag, progress_bar, report


def migrate() -> None:
    """Bring the database up to date. Every other command does this too."""
    from pathal.platform.database import Database

    Database.open()
    typer.echo("The database is up to date.")


def backup(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")], as_json: JsonFlag = False
) -> None:
    """Copy the database, features, models and uploads, while the service runs."""
    from pathal.platform import audit_log
    from pathal.platform.backup import back_up
    from pathal.platform.database import Database

    database = Database.open()
    with progress_bar() as progress:
        contents = back_up(database, file, progress)
    with database.transaction() as session:
        audit_log.record(session, None, "backup")
    summary = f"Wrote {sum(contents.rows.values()):,} rows and {contents.files:,} files to {file}."
    report(contents.model_dump(mode="json"), summary, as_json=as_json)


def restore(
    file: Annotated[Path, typer.Argument(help="From `pathal backup`.")], as_json: JsonFlag = False
) -> None:
    """Load a backup into an empty installation, on SQLite or PostgreSQL."""
    from pathal.platform import audit_log, backup
    from pathal.platform.database import Database

    database = Database.open()
    with progress_bar() as progress:
        contents = backup.restore(database, file, progress)
    taken = contents.created_at.isoformat(timespec="seconds")
    with database.transaction() as session:
        audit_log.record(session, None, "restore", taken=taken)
    report(contents.model_dump(mode="json"), f"Restored the backup of {taken}.", as_json=as_json)


def erase(
    project: ProjectArgument,
    patient: Annotated[str, typer.Argument(help="Their identifier, or a lone slide's file name.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase a patient who has withdrawn, with their slides, readings and features."""
    from pathal.cli.waiting import owning_jobs, run_here
    from pathal.platform.database import Database
    from pathal.platform.models.jobs import Job
    from pathal.platform.projects import get_project
    from pathal.study.erasure.service import erase_patient, find_patient

    database = Database.open()
    with database.transaction() as session:
        patient_id = find_patient(session, get_project(session, project), patient)
    if not yes:
        typer.confirm(f"Erase '{patient}' from '{project}' for good?", abort=True, err=True)
    with owning_jobs(database), progress_bar() as progress:
        job_id = run_here(
            database,
            lambda session: erase_patient(session, None, get_project(session, project), patient_id),
            progress,
        )
    with database.transaction() as session:
        result = session.get_one(Job, job_id).result or {}
    summary = "Erased. Earlier backups, and slide files outside the data folder, are untouched."
    if result["files_kept_for_other_slides"]:
        summary += " Some features stay, because another patient or project has the same image."
    report(result, summary, as_json=as_json)
