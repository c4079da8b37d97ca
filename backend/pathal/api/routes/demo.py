"""Sign-in by link, and switching between roles. Only `pathal demo` serves this route."""

import secrets

from fastapi import APIRouter, Request, Response

from pathal.api.access import Db, OptionalUser
from pathal.api.account_schemas import Me
from pathal.api.routes.accounts import sign_in_as
from pathal.core.errors import NotSignedInError
from pathal.core.schemas import Input, Line
from pathal.platform.accounts import service
from pathal.platform.models.projects import Role

router = APIRouter(tags=["demo"])


class DemoSignIn(Input):
    token: Line | None = None
    role: Role = Role.PATHOLOGIST


@router.post("/demo/session")
def try_role(
    session: Db, request: Request, response: Response, user: OptionalUser, body: DemoSignIn
) -> Me:
    """Needs the link's token, or a session that began with it."""
    offered = (body.token or "").encode()
    if user is None and not secrets.compare_digest(offered, request.app.state.demo_token.encode()):
        raise NotSignedInError("Open the link that `pathal demo` printed when it last started.")
    return sign_in_as(session, request, response, service.get_user(session, body.role))
