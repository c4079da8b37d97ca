from typing import Annotated, Literal

import typer

from pathal.cli.common import transaction
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import ConflictError, PathalError

users = typer.Typer(help="Add people, and take their access away.", no_args_is_help=True)


@users.command()
def add(
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="Of every project.")] = False,
    project: Annotated[str | None, typer.Option(help="A project to join.")] = None,
    role: Annotated[
        Literal["pathologist", "reviewer", "admin"] | None,
        typer.Option(help="In that project; a newcomer is a pathologist if unset."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add a user and print the link that sets their password, or give a user a further role."""
    from pathal.platform.accounts import invitations, service
    from pathal.platform.models.projects import Membership, Role
    from pathal.platform.projects import get_project

    if role and not project:
        raise PathalError("A role belongs to a project. Add --project.")
    with transaction() as session:
        session.lock_server()
        user, link = service.find_user(session, name), None
        if user is None:
            user = service.create_user(session, None, name, is_admin=admin)
        elif admin or project:
            service.change_user(session, None, user, is_admin=admin or None, active=True)
        else:
            raise ConflictError(f"'{name}' exists. For a new link, run: pathal user reset {name}")
        if project:
            joined = get_project(session, project)
            present = session.get(Membership, (joined.id, user.id))
            given = Role(role or (present.role if present else Role.PATHOLOGIST))
            link = invitations.add_member(session, None, joined, user.name, given)
            if present and not present.accepted:
                link = invitations.invite(session, None, user, joined)
        if user.vouched_for and not user.password_hash:
            link = invitations.invite(session, None, user)
    summary = link or f"'{user.name}' has the role, and signs in as before."
    report({"name": user.name, "link": link}, summary, as_json=as_json)


@users.command()
def reset(name: str) -> None:
    """End someone's password, sessions and API tokens, and print a link that sets a new one."""
    from pathal.platform.accounts import invitations, service

    with transaction() as session:
        link = invitations.reset(session, None, service.get_user(session, name))
    typer.echo(link)


@users.command()
def remove(name: str) -> None:
    """End someone's access at once. Their readings stay."""
    from pathal.platform.accounts import service

    with transaction() as session:
        user = service.get_user(session, name)
        service.change_user(session, None, user, is_admin=None, active=False)
    typer.echo(f"'{user.name}' has no access any more.")


def token(
    name: str,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="90 if unset.")] = None,
) -> None:
    """Print an API token for a user."""
    from pathal.platform.accounts import service

    with transaction() as session:
        user = service.get_user(session, name)
        secret = service.create_api_token(session, None, user, days or service.DEFAULT_TOKEN_DAYS)
    typer.echo(secret)
