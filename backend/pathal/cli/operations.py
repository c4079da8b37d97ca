"""The commands of whoever runs the service."""

from pathlib import Path
from typing import Annotated

import typer

from pathal.cli.common import ProjectArgument, in_project
from pathal.cli.output import JsonFlag, progress_bar, report
from pathal.core.errors import PathalError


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


def doctor(
    only: Annotated[list[str] | None, typer.Option(help="Run just this check.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check the database, broker, storage, OpenSlide, GPU and weights, and say how to fix each."""
    from dataclasses import asdict

    from pathal.cli.checks import examine
    from pathal.core.settings import Settings

    findings = list(examine(Settings(), only))
    lines = [
        f"{'FAULT' if each.fix else 'ok':5}  {each.check:10} {each.detail}"
        + (f"\n{'':17} Fix: {each.fix}" if each.fix else "")
        for each in findings
    ]
    healthy = not any(each.fix for each in findings)
    result = {"ok": healthy, "checks": [asdict(each) for each in findings]}
    report(result, "\n".join(lines), as_json=as_json)
    if not healthy:
        raise typer.Exit(1)


def webhook(
    project: ProjectArgument,
    url: Annotated[str | None, typer.Option(help="Set its address.")] = None,
    test: Annotated[bool, typer.Option("--test", help="Call it now.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="With its secret.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Set or show the webhook that hears of waiting work, rounds, failed jobs and a goal met."""
    from pathal.platform.messages import courier, webhooks

    if remove and (url or test):
        raise PathalError("--remove takes no other option.")
    with in_project(project) as (session, found):
        if remove:
            webhooks.remove_webhook(session, None, found)
        elif url is not None:
            webhooks.set_webhook(session, None, found, url)
        session.commit()
        hook = None if remove else webhooks.get_webhook(session, found)
        if test:
            courier.send_test(session, found)
    result = {"url": hook and hook.url, "secret": hook and hook.secret}
    summary = f"Address: {hook.url}\nSecret: {hook.secret}" if hook else "The webhook is removed."
    report(result, f"{summary}\nIt took the test." if test else summary, as_json=as_json)
