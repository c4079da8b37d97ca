from fastapi import APIRouter, Request, Response
from pydantic import Field
from sqlalchemy import select

from pathal.api.access import IN_TURN, AdminEvenIfArchived, Db
from pathal.api.account_schemas import Invitation
from pathal.api.paging import Lister
from pathal.core.errors import ConflictError
from pathal.core.schemas import Input, Line, Output, Page
from pathal.platform import projects as service
from pathal.platform.accounts import invitations
from pathal.platform.accounts import service as accounts
from pathal.platform.listing import Listing
from pathal.platform.messages.outbox import address_of
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Membership, Role

router = APIRouter(prefix="/projects/{name}/members", tags=["projects"])


class MemberRow(Output):
    name: str
    role: Role
    active: bool
    has_password: bool
    accepted: bool = Field(description="If not, the role opens nothing until they use their link.")
    awaits_link: bool = Field(description="The project's admins can make them a new link.")


class RoleChange(Input):
    role: Role


class NewMember(RoleChange):
    name: Line


class MemberAdded(Output):
    link: str | None = Field(description="If they need one: the link that lets them in.")
    emailed_to: str | None = Field(description="Where such a link is on its way to.")


@router.get("", response_model=Page[MemberRow])
def list_members(admin: AdminEvenIfArchived, lister: Lister) -> Response:
    query = (
        select(User.name, User.active, Membership.role, Membership.accepted)
        .add_columns(User.password_hash.is_not(None).label("has_password"))
        .add_columns(invitations.AWAITS_LINK.label("awaits_link"))
        .join(Membership)
        .where(Membership.project_id == admin.project.id)
        .order_by(User.name)
    )
    return lister.answer(Listing("members", MemberRow, query), admin.project)


@router.post("", status_code=201, dependencies=IN_TURN)
def invite_member(
    session: Db, request: Request, admin: AdminEvenIfArchived, body: NewMember
) -> MemberAdded:
    """As `PUT`, but it never changes the role of someone who has one."""
    user = accounts.find_user(session, body.name)
    if present := user and session.get(Membership, (admin.project.id, user.id)):
        raise ConflictError(f"'{body.name}' is in this project already, as {present.role}.")
    return set_member(session, request, admin, body.name, body)


@router.put("/{user_name}", dependencies=IN_TURN)
def set_member(
    session: Db, request: Request, admin: AdminEvenIfArchived, user_name: Line, body: RoleChange
) -> MemberAdded:
    """Give someone a role, creating their account if they have none.

    A new account gets a link, and so does one that a project's admin made.
    """
    link = invitations.add_member(
        session, admin.user, admin.project, user_name, body.role, str(request.base_url)
    )
    address = address_of(session.settings, accounts.get_user(session, user_name))
    return MemberAdded(link=link, emailed_to=link and address)


@router.post("/{user_name}/invitation", status_code=201, dependencies=IN_TURN)
def invite_member_again(
    session: Db, request: Request, admin: AdminEvenIfArchived, user_name: Line
) -> Invitation:
    """Replace a link that was lost or has expired."""
    user, base_url = accounts.get_user(session, user_name), str(request.base_url)
    link = invitations.invite_again(session, admin.user, admin.project, user, base_url)
    return Invitation(link=link, emailed_to=address_of(session.settings, user))


@router.delete("/{user_name}", status_code=204, dependencies=IN_TURN)
def remove_member(session: Db, admin: AdminEvenIfArchived, user_name: Line) -> None:
    user = accounts.get_user(session, user_name)
    service.set_role(session, admin.user, admin.project, user, None)
