from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pathal.cli.common import ProjectArgument, in_project, transaction
from pathal.cli.output import JsonFlag, report
from pathal.core.errors import ConflictError, PathalError

if TYPE_CHECKING:
    from pathal.platform.database import Session
    from pathal.platform.models.accounts import User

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
    email: Annotated[str | None, typer.Option(help="Needless if the name is the address.")] = None,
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
        if email is not None:
            service.set_email(session, None, user, email)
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
    emailed_to = link and _tell_of_email(session, user)
    report({"name": user.name, "link": link, "emailed_to": emailed_to}, summary, as_json=as_json)


def _tell_of_email(session: "Session", user: "User") -> str | None:
    from pathal.platform.messages.outbox import address_of

    if address := address_of(session.settings, user):
        typer.echo(f"`pathal serve` sends a link to {address}.", err=True)
    return address


@users.command("email")
def change_email(
    name: str,
    address: Annotated[str | None, typer.Argument(help="An empty one takes it away.")] = None,
    test: Annotated[bool, typer.Option("--test", help="Send them an email now.")] = False,
) -> None:
    """Show or set where someone's invitations, resets and reminders go."""
    from pathal.platform.accounts import service
    from pathal.platform.messages.courier import send_test
    from pathal.platform.messages.outbox import address_of

    with transaction() as session:
        user = service.get_user(session, name)
        if address is not None:
            service.set_email(session, None, user, address)
        session.commit()
        if test:
            send_test(session, user)
    known = user.email or address_of(session.settings, user) or f"'{user.name}' has no address."
    typer.echo(f"The mail server has taken an email for {known}." if test else known)


@users.command("list")
def list_users(as_json: JsonFlag = False) -> None:
    """Every account, with its roles."""
    from sqlalchemy import select

    from pathal.platform.models.accounts import User
    from pathal.platform.projects import roles_of

    rows, lines = [], []
    with transaction() as session:
        for user in session.scalars(select(User).order_by(User.name)).all():
            roles = {project.name: role for project, role in roles_of(session, user)}
            facts = {key: getattr(user, key) for key in ("name", "email", "is_admin", "active")}
            rows.append(facts | {"roles": roles})
            held = ", ".join(f"{role} in {project}" for project, role in roles.items())
            standing = "server admin" if user.is_admin else held or "no role"
            lines.append(f"{user.name}: {standing if user.active else 'deactivated'}")
    report({"users": rows}, "\n".join(lines) or "There are no users.", as_json=as_json)


@users.command()
def leave(name: str, project: ProjectArgument) -> None:
    """Take someone's role in one project away. Their readings stay."""
    from pathal.platform.accounts import service
    from pathal.platform.projects import set_role

    with in_project(project) as (session, found):
        session.lock_server()
        set_role(session, None, found, service.get_user(session, name), None)
    typer.echo(f"'{name}' has no role in '{project}'.")


@users.command()
def reset(name: str) -> None:
    """End someone's password, sessions and API tokens, and print a link that sets a new one."""
    from pathal.platform.accounts import invitations, service

    with transaction() as session:
        user = service.get_user(session, name)
        link = invitations.reset(session, None, user)
    _tell_of_email(session, user)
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
