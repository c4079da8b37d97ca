from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field
from sqlalchemy import String, cast, select
from sqlalchemy.orm import aliased

from pathal.api.access import Admin, ServerAdmin
from pathal.api.paging import Lister
from pathal.core.schemas import Line, Output, Page, Search
from pathal.platform.listing import Listing, matching, mentioning
from pathal.platform.models.accounts import User
from pathal.platform.models.audit_log import AuditEvent

router = APIRouter(tags=["audit"])

# Those whose subject is a user's id.
_ABOUT_A_USER = """password.set role.changed sign-in token.created token.revoked user.changed
user.created user.invited user.reset reader.set-aside reader.restored"""


class AuditRow(Output):
    id: int
    at: datetime
    user: str | None
    action: str
    subject: str | None
    subject_user: str | None = Field(description="The name, where the subject is an account.")
    detail: dict[str, Any]


def _events(project_id: int | None, search: str | None, action: str | None) -> Listing[AuditRow]:
    about = aliased(User)
    is_about = AuditEvent.subject == cast(about.id, String)
    query = (
        select(*AuditEvent.__table__.c, User.name.label("user"), about.name.label("subject_user"))
        .outerjoin_from(AuditEvent, User)
        .outerjoin(about, is_about & AuditEvent.action.in_(_ABOUT_A_USER.split()))
        .where(AuditEvent.project_id == project_id, *matching((AuditEvent.action, action)))
        .where(*mentioning(search, User.name, about.name, AuditEvent.action, AuditEvent.subject))
        .order_by(AuditEvent.id.desc())
    )
    return Listing("audit", AuditRow, query)


@router.get("/projects/{name}/audit", response_model=Page[AuditRow])
def list_project_events(
    admin: Admin, lister: Lister, search: Search = None, action: Line | None = None
) -> Response:
    return lister.answer(_events(admin.project.id, search, action), admin.project)


@router.get("/audit", response_model=Page[AuditRow])
def list_server_events(
    _: ServerAdmin, lister: Lister, search: Search = None, action: Line | None = None
) -> Response:
    """Events that belong to no project: sign-ins, accounts and tokens."""
    return lister.answer(_events(None, search, action), None)
