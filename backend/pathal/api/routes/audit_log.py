from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field
from sqlalchemy import ColumnElement, String, case, cast, select
from sqlalchemy.orm import aliased

from pathal.api.access import Admin, ServerAdmin
from pathal.api.paging import Lister
from pathal.core.schemas import Line, Output, Page
from pathal.platform.listing import Listing, matching
from pathal.platform.models.accounts import User
from pathal.platform.models.audit_log import AuditEvent
from pathal.platform.models.projects import Project
from pathal.platform.search import Search, mentioning

router = APIRouter(tags=["audit"])

# Those whose subject is a user's id.
_ABOUT_A_USER = """password.set role.changed sign-in token.created token.revoked user.changed
user.created user.invited user.reset reader.set-aside reader.restored"""


class AuditRow(Output):
    id: int
    at: datetime
    user: str | None
    project: str | None
    action: str
    subject: str | None
    subject_user: str | None = Field(description="The name, where the subject is an account.")
    detail: dict[str, Any]


def _events(
    scope: ColumnElement[bool], search: str | None, action: str | None
) -> Listing[AuditRow]:
    about = aliased(User)
    is_about = AuditEvent.subject == cast(about.id, String)
    gone = case((Project.deleted_at.is_not(None), Project.name))
    searched = User.name, about.name, gone, AuditEvent.action, AuditEvent.subject
    query = (
        select(*AuditEvent.__table__.c, User.name.label("user"), about.name.label("subject_user"))
        .add_columns(Project.name.label("project"))
        .outerjoin_from(AuditEvent, User)
        .outerjoin(Project, Project.id == AuditEvent.project_id)
        .outerjoin(about, is_about & AuditEvent.action.in_(_ABOUT_A_USER.split()))
        .where(scope, *matching((AuditEvent.action, action)))
        .where(*mentioning(search, *searched))
        .order_by(AuditEvent.id.desc())
    )
    return Listing("audit", AuditRow, query)


@router.get("/projects/{name}/audit", response_model=Page[AuditRow])
def list_project_events(
    admin: Admin, lister: Lister, search: Search = None, action: Line | None = None
) -> Response:
    scope = AuditEvent.project_id == admin.project.id
    return lister.answer(_events(scope, search, action), admin.project)


@router.get("/audit", response_model=Page[AuditRow])
def list_server_events(
    _: ServerAdmin, lister: Lister, search: Search = None, action: Line | None = None
) -> Response:
    """Sign-ins, accounts and tokens, and every event of the projects that have been deleted."""
    deleted = select(Project.id).where(Project.deleted_at.is_not(None)).correlate(None)
    scope = AuditEvent.project_id.is_(None) | AuditEvent.project_id.in_(deleted)
    return lister.answer(_events(scope, search, action), None)
