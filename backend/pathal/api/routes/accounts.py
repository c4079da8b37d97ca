from functools import partial

from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from pathal.api.access import IN_TURN, SESSION_COOKIE, CurrentUser, Db, ServerAdmin
from pathal.api.account_schemas import (
    Invitation,
    Link,
    LinkView,
    Me,
    NewPassword,
    NewToken,
    NewUser,
    PasswordChange,
    ProjectRole,
    SignIn,
    TokenRow,
    TokenSecret,
    UserChange,
    UserRow,
)
from pathal.api.paging import Lister
from pathal.core.schemas import Id, Line, Page
from pathal.platform.accounts import credentials, invitations, service
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.listing import Listing
from pathal.platform.messages.outbox import address_of
from pathal.platform.models.accounts import Credential, CredentialKind, User
from pathal.platform.models.projects import Project
from pathal.platform.projects import roles_of

router = APIRouter(tags=["accounts"])

_MARK_SECONDS = 365 * 24 * 3600


def sign_in_as(session: Session, request: Request, response: Response, user: User) -> Me:
    """Start a browser session."""
    secure = (session.settings.public_url or str(request.base_url)).startswith("https:")
    set_cookie = partial(response.set_cookie, httponly=True, samesite="lax", secure=secure)
    set_cookie(SESSION_COOKIE, service.start_session(session, user))
    if user.password_hash:
        mark, path = service.browser_mark(user), request.url_for("sign_in").path
        set_cookie(_mark_cookie(user.name), mark, max_age=_MARK_SECONDS, path=path)
    return me(session, request, user)


def _mark_cookie(name: str) -> str:
    """One for each name, because a lab's computers are shared."""
    return f"pathal_known_{credentials.digest(name.strip().lower())[:8]}"


@router.post("/session")
def sign_in(session: Db, request: Request, response: Response, body: SignIn) -> Me:
    address = request.client.host if request.client else ""
    mark = request.cookies.get(_mark_cookie(body.name))
    user = service.check_password(session, body.name, body.password, address, mark)
    return sign_in_as(session, request, response, user)


@router.post("/invitation")
def describe_link(session: Db, body: Link) -> LinkView:
    """What an invitation link is for. It is a POST to keep the token out of URLs."""
    link = invitations.find_link(session, body.token)
    return LinkView(
        name=link.user.name,
        project=session.get_one(Project, link.project_id).name if link.project_id else None,
        needs_current_password=invitations.needs_current_password(link),
    )


@router.post("/password")
def set_password(session: Db, request: Request, response: Response, body: NewPassword) -> Me:
    """Use up an invitation link, and sign in."""
    user = invitations.accept(session, body.token, body.password, body.current_password)
    return sign_in_as(session, request, response, user)


@router.put("/me/password", dependencies=IN_TURN)
def change_password(
    session: Db, request: Request, response: Response, user: CurrentUser, body: PasswordChange
) -> Me:
    """Ends the caller's sessions and API tokens, and starts a new session."""
    service.change_password(session, user, body.current_password, body.password)
    return sign_in_as(session, request, response, user)


@router.delete("/session", status_code=204)
def sign_out(session: Db, request: Request, response: Response, _: CurrentUser) -> None:
    credentials.revoke(session, request.cookies.get(SESSION_COOKIE, ""))
    response.delete_cookie(SESSION_COOKIE)


@router.get("/me")
def me(session: Db, request: Request, user: CurrentUser) -> Me:
    return Me(
        id=user.id,
        name=user.name,
        is_admin=user.is_admin,
        has_password=user.password_hash is not None,
        projects=[
            ProjectRole(name=project.name, role=role, archived=bool(project.archived_at))
            for project, role in roles_of(session, user)
        ],
        demo=request.app.state.demo_token is not None,
        server_sends_email=session.settings.smtp_url is not None,
        email=address_of(session.settings, user),
        wants_reminders=user.wants_reminders,
    )


@router.get("/tokens", response_model=Page[TokenRow])
def list_tokens(user: CurrentUser, lister: Lister) -> Response:
    query = (
        select(Credential.id, Credential.note, Credential.created_at, Credential.expires_at)
        .where(Credential.user_id == user.id, Credential.kind == CredentialKind.API)
        .where(Credential.expires_at > now())
        .order_by(Credential.id)
    )
    return lister.answer(Listing("tokens", TokenRow, query), None)


@router.post("/tokens", status_code=201, dependencies=IN_TURN)
def create_token(session: Db, user: CurrentUser, body: NewToken) -> TokenSecret:
    """The token is shown this once."""
    return TokenSecret(token=service.create_api_token(session, user, user, body.days, body.note))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(session: Db, user: CurrentUser, token_id: Id) -> None:
    service.revoke_api_token(session, user, token_id)


@router.get("/users", response_model=Page[UserRow])
def list_users(_: ServerAdmin, lister: Lister) -> Response:
    query = select(User.id, User.name, User.is_admin, User.active, User.email, User.created_at)
    return lister.answer(Listing("users", UserRow, query.order_by(User.name)), None)


@router.post("/users", status_code=201, dependencies=IN_TURN)
def create_user(session: Db, request: Request, admin: ServerAdmin, body: NewUser) -> Invitation:
    user = service.create_user(session, admin, body.name, is_admin=body.is_admin)
    service.set_email(session, admin, user, body.email)
    link = invitations.invite(session, admin, user, base_url=str(request.base_url))
    return Invitation(link=link, emailed_to=address_of(session.settings, user))


@router.patch("/users/{user_name}", dependencies=IN_TURN)
def change_user(session: Db, admin: ServerAdmin, user_name: Line, body: UserChange) -> UserRow:
    """Deactivating a user ends their sessions and tokens at once, and keeps their readings."""
    user = service.get_user(session, user_name)
    if body.email is not None:
        service.set_email(session, admin, user, body.email)
    if body.email is None or (body.is_admin, body.active) != (None, None):
        service.change_user(session, admin, user, is_admin=body.is_admin, active=body.active)
    return UserRow.model_validate(user)


@router.post("/users/{user_name}/invitation", status_code=201, dependencies=IN_TURN)
def invite_again(session: Db, request: Request, admin: ServerAdmin, user_name: Line) -> Invitation:
    """Reset: their password, sessions and API tokens end, and the link sets a new password."""
    user = service.get_user(session, user_name)
    link = invitations.reset(session, admin, user, str(request.base_url))
    return Invitation(link=link, emailed_to=address_of(session.settings, user))
