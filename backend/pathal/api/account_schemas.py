from datetime import datetime

from pydantic import Field

from pathal.core.schemas import Input, Line, Output
from pathal.platform.accounts.service import DEFAULT_TOKEN_DAYS
from pathal.platform.models.projects import Role


class SignIn(Input):
    name: Line
    password: Line


class Link(Input):
    token: Line


class LinkView(Output):
    name: str
    project: str | None = Field(description="If the link opens only one.")
    needs_current_password: bool


class NewPassword(Link):
    password: Line
    current_password: Line = Field(default="", description="To join a further project.")


class PasswordChange(Input):
    current_password: Line
    password: Line


class ProjectRole(Output):
    name: str
    role: Role
    archived: bool


class Me(Output):
    id: int
    name: str
    is_admin: bool
    has_password: bool
    projects: list[ProjectRole]
    demo: bool
    server_sends_email: bool
    email: str | None = Field(description="Where pathal writes to them, if it can.")
    wants_reminders: bool


class NewUser(Input):
    name: Line
    is_admin: bool = False
    email: Line = Field(default="", description="Needless if the name is their address.")


class UserChange(Input):
    is_admin: bool | None = None
    active: bool | None = None
    email: Line | None = Field(default=None, description="An empty one takes it away.")


class UserRow(Output):
    id: int
    name: str
    is_admin: bool
    active: bool
    email: str | None
    created_at: datetime


class Invitation(Output):
    link: str
    emailed_to: str | None = Field(description="Where such a link is on its way to.")


class NewToken(Input):
    note: Line = ""
    days: int = Field(default=DEFAULT_TOKEN_DAYS, ge=1, le=3650)


class TokenSecret(Output):
    token: str


class TokenRow(Output):
    id: int
    note: str
    created_at: datetime
    expires_at: datetime
