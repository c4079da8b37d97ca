from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from sqlalchemy import select

from pathal.accounts.models import User
from pathal.audit.models import AuditEvent
from pathal.exports.tables import Table, matching, mentioning
from pathal.schemas import Line, Output, Page, Search
from pathal.web.access import Admin, ServerAdmin
from pathal.web.listing import Lister

router = APIRouter(tags=["audit"])


class AuditRow(Output):
    id: int
    at: datetime
    user: str | None
    action: str
    subject: str | None
    detail: dict[str, Any]


def _events(project_id: int | None, search: str | None, action: str | None) -> Table[AuditRow]:
    query = (
        select(*AuditEvent.__table__.c, User.name.label("user"))
        .outerjoin(User)
        .where(AuditEvent.project_id == project_id, *matching((AuditEvent.action, action)))
        .where(*mentioning(search, User.name, AuditEvent.action, AuditEvent.subject))
        .order_by(AuditEvent.id.desc())
    )
    return Table("audit", AuditRow, query)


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
