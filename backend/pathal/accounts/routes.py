from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from pathal.accounts import service
from pathal.accounts.models import Credential, CredentialKind, User
from pathal.accounts.schemas import (
    Invitation,
    Me,
    NewPassword,
    NewToken,
    NewUser,
    ProjectRole,
    SignIn,
    TokenRow,
    TokenSecret,
    UserChange,
    UserRow,
)
from pathal.columns import now
from pathal.database import Session
from pathal.exports.tables import Table
from pathal.projects.service import roles_of
from pathal.schemas import Id, Line, Page
from pathal.web.access import SESSION_COOKIE, CurrentUser, Db, ServerAdmin
from pathal.web.listing import Lister

router = APIRouter(tags=["accounts"])


def sign_in_as(session: Session, request: Request, response: Response, user: User) -> Me:
    """Start a browser session."""
    response.set_cookie(
        SESSION_COOKIE,
        service.start_session(session, user),
        httponly=True,
        samesite="lax",
        secure=(session.settings.public_url or str(request.base_url)).startswith("https:"),
    )
    return me(session, request, user)


@router.post("/session")
def sign_in(session: Db, request: Request, response: Response, body: SignIn) -> Me:
    user = service.check_password(session, body.name, body.password)
    return sign_in_as(session, request, response, user)


@router.post("/password")
def set_password(session: Db, request: Request, response: Response, body: NewPassword) -> Me:
    """Use up an invitation link, and sign in."""
    user = service.accept_invitation(session, body.token, body.password)
    return sign_in_as(session, request, response, user)


@router.delete("/session", status_code=204)
def sign_out(session: Db, request: Request, response: Response, _: CurrentUser) -> None:
    service.revoke(session, request.cookies.get(SESSION_COOKIE, ""))
    response.delete_cookie(SESSION_COOKIE)


@router.get("/me")
def me(session: Db, request: Request, user: CurrentUser) -> Me:
    return Me(
        id=user.id,
        name=user.name,
        is_admin=user.is_admin,
        projects=[
            ProjectRole(name=project.name, role=role) for project, role in roles_of(session, user)
        ],
        demo=request.app.state.demo_token is not None,
    )


@router.get("/tokens", response_model=Page[TokenRow])
def list_tokens(user: CurrentUser, lister: Lister) -> Response:
    query = (
        select(Credential.id, Credential.note, Credential.created_at, Credential.expires_at)
        .where(Credential.user_id == user.id, Credential.kind == CredentialKind.API)
        .where(Credential.expires_at > now())
        .order_by(Credential.id)
    )
    return lister.answer(Table("tokens", TokenRow, query), None)


@router.post("/tokens", status_code=201)
def create_token(session: Db, user: CurrentUser, body: NewToken) -> TokenSecret:
    """The token is shown this once."""
    return TokenSecret(token=service.create_api_token(session, user, user, body.days, body.note))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(session: Db, user: CurrentUser, token_id: Id) -> None:
    service.revoke_api_token(session, user, token_id)


@router.get("/users", response_model=Page[UserRow])
def list_users(_: ServerAdmin, lister: Lister) -> Response:
    query = select(User.id, User.name, User.is_admin, User.active, User.created_at)
    return lister.answer(Table("users", UserRow, query.order_by(User.name)), None)


@router.post("/users", status_code=201)
def create_user(session: Db, request: Request, admin: ServerAdmin, body: NewUser) -> Invitation:
    user = service.create_user(session, admin, body.name, is_admin=body.is_admin)
    return Invitation(link=service.invite(session, admin, user, str(request.base_url)))


@router.patch("/users/{user_name}")
def change_user(session: Db, admin: ServerAdmin, user_name: Line, body: UserChange) -> UserRow:
    """Deactivating a user ends their sessions and tokens at once, and keeps their readings."""
    user = service.get_user(session, user_name)
    service.change_user(session, admin, user, is_admin=body.is_admin, active=body.active)
    return UserRow.model_validate(user)


@router.post("/users/{user_name}/invitation", status_code=201)
def invite_again(session: Db, request: Request, admin: ServerAdmin, user_name: Line) -> Invitation:
    """A new link for someone who has lost their password."""
    user = service.get_user(session, user_name)
    return Invitation(link=service.invite(session, admin, user, str(request.base_url)))
