from typing import Annotated, Literal

import typer

from pathal.cli.common import transaction
from pathal.cli.output import JsonFlag, report
from pathal.errors import ConflictError, PathalError

users = typer.Typer(help="Add people, and take their access away.", no_args_is_help=True)


@users.command()
def add(
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="Of every project.")] = False,
    project: Annotated[str | None, typer.Option(help="A project to join.")] = None,
    role: Annotated[
        Literal["pathologist", "reviewer", "admin"] | None,
        typer.Option(help="In that project; pathologist if unset."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a user and print the link that sets their password, or give a user a further role."""
    from pathal.accounts import service
    from pathal.projects.models import Role
    from pathal.projects.service import get_project, set_role

    if role and not project:
        raise PathalError("A role belongs to a project. Add --project.")
    with transaction() as session:
        user = service.find_user(session, name)
        if user is None:
            user = service.create_user(session, None, name, is_admin=admin)
        elif admin or project:
            service.change_user(session, None, user, is_admin=admin or None, active=True)
        else:
            raise ConflictError(f"'{name}' exists. For a new link, run: pathal user reset {name}")
        if project:
            joined = get_project(session, project)
            set_role(session, None, joined, user, Role(role or Role.PATHOLOGIST))
        link = None if user.password_hash else service.invite(session, None, user)
    summary = link or f"'{user.name}' has the role, and keeps their password."
    report({"name": user.name, "link": link}, summary, as_json=as_json)


@users.command()
def reset(name: str) -> None:
    """Print a new link for someone who has lost their password."""
    from pathal.accounts import service

    with transaction() as session:
        link = service.invite(session, None, service.get_user(session, name))
    typer.echo(link)


@users.command()
def remove(name: str) -> None:
    """End someone's access at once. Their readings stay."""
    from pathal.accounts import service

    with transaction() as session:
        user = service.get_user(session, name)
        service.change_user(session, None, user, is_admin=None, active=False)
    typer.echo(f"'{user.name}' has no access any more.")


def token(
    name: str,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="90 if unset.")] = None,
) -> None:
    """Print an API token for a user."""
    from pathal.accounts import service

    with transaction() as session:
        user = service.get_user(session, name)
        secret = service.create_api_token(session, None, user, days or service.DEFAULT_TOKEN_DAYS)
    typer.echo(secret)
