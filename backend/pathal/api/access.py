"""Who is calling, and whether they may. Every route names one of these dependencies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import APIKeyCookie, HTTPAuthorizationCredentials, HTTPBearer

from pathal.core.errors import ForbiddenError, NotFoundError, NotSignedInError
from pathal.core.schemas import Id, Line
from pathal.platform.accounts.credentials import authenticate
from pathal.platform.database import MAX_CONNECTIONS, Session
from pathal.platform.models.accounts import CredentialKind, User
from pathal.platform.models.projects import Project, Role
from pathal.platform.projects import Member, find_member, find_project, refuse_archived
from pathal.study.models.labelling import Assignment, Purpose
from pathal.study.models.slides import Slide

SESSION_COOKIE = "pathal_session"


def _transaction(request: Request) -> Iterator[Session]:
    with request.app.state.database.transaction() as session:
        yield session


# The function scope commits before the answer is sent, so what is acknowledged is stored. The
# limit leaves a thread free for a request that holds a lock while all the others wait for it.
Db = Annotated[Session, Depends(_transaction, scope="function", max_concurrency=MAX_CONNECTIONS)]

_bearer = HTTPBearer(auto_error=False)
_cookie = APIKeyCookie(name=SESSION_COOKIE, auto_error=False)
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
_Cookie = Annotated[str | None, Depends(_cookie)]


def _optional_user(session: Db, bearer: _Bearer, cookie: _Cookie) -> User | None:
    if bearer:
        return authenticate(session, bearer.credentials, CredentialKind.API)
    return authenticate(session, cookie, CredentialKind.SESSION) if cookie else None


OptionalUser = Annotated[User | None, Depends(_optional_user)]


def _signed_in(user: User | None) -> User:
    if user is None:
        raise NotSignedInError("Sign in, or send a valid API token.")
    return user


async def _current_user(user: OptionalUser) -> User:
    return _signed_in(user)


CurrentUser = Annotated[User, Depends(_current_user)]


def _take_turn(session: Db, _: CurrentUser, bearer: _Bearer, cookie: _Cookie) -> None:
    session.lock_server()
    _signed_in(_optional_user(session, bearer, cookie))


# For a route that gives or takes access. Its caller is judged after those who were ahead, who
# may have taken the caller's own.
IN_TURN = [Depends(_take_turn)]


async def _server_admin(user: CurrentUser) -> User:
    if not user.is_admin:
        raise ForbiddenError("This needs an admin of the whole server.")
    return user


ServerAdmin = Annotated[User, Depends(_server_admin)]


def _member(session: Session, user: User, project: Project | None, thing: str) -> Member:
    # Outsiders get the same answer whether or not the thing exists.
    member = find_member(session, user, project) if project else None
    if member is None:
        raise NotFoundError(f"There is no such {thing}, or you have no access to it.")
    return member


def _heed_archive(request: Request, member: Member) -> Member:
    """An archived project is open only to its admins, and only to look at."""
    if not (member.is_admin and request.method == "GET"):
        refuse_archived(member.project)
    return member


def _any_member(session: Db, user: CurrentUser, name: Line) -> Member:
    return _member(session, user, find_project(session, name), "project")


_AnyMember = Annotated[Member, Depends(_any_member)]


async def _reader(request: Request, member: _AnyMember) -> Member:
    return _heed_archive(request, member)


Reader = Annotated[Member, Depends(_reader)]


async def _reviewer(member: Reader) -> Member:
    member.require(Role.REVIEWER)
    return member


async def _admin(member: Reader) -> Member:
    member.require(Role.ADMIN)
    return member


async def _admin_even_if_archived(member: _AnyMember) -> Member:
    return await _admin(member)


Reviewer = Annotated[Member, Depends(_reviewer)]
Admin = Annotated[Member, Depends(_admin)]
AdminEvenIfArchived = Annotated[Member, Depends(_admin_even_if_archived)]


@dataclass(frozen=True)
class SlideAccess:
    member: Member
    slide: Slide


def _visible_slide(session: Db, request: Request, user: CurrentUser, slide_id: UUID) -> SlideAccess:
    slide = session.get(Slide, slide_id)
    member = _member(session, user, slide.project if slide else None, "slide")
    assert slide is not None
    return SlideAccess(_heed_archive(request, member), slide)


VisibleSlide = Annotated[SlideAccess, Depends(_visible_slide)]


async def visible_slide(request: Request, slide_id: UUID) -> SlideAccess:
    """`VisibleSlide`, for a route that does not check on every request."""
    bearer, cookie = await _bearer(request), await _cookie(request)

    def check() -> SlideAccess:
        with request.app.state.database.transaction() as session:
            user = _signed_in(_optional_user(session, bearer, cookie))
            return _visible_slide(session, request, user, slide_id)

    return await run_in_threadpool(check)


async def _administered_slide(access: VisibleSlide) -> SlideAccess:
    access.member.require(Role.ADMIN)
    return access


AdministeredSlide = Annotated[SlideAccess, Depends(_administered_slide)]


@dataclass(frozen=True)
class AssignmentAccess:
    member: Member
    assignment: Assignment


def _own_assignment(
    session: Db, request: Request, user: CurrentUser, assignment_id: Id
) -> AssignmentAccess:
    assignment = session.get(Assignment, assignment_id)
    project = assignment.slide.project if assignment and assignment.user_id == user.id else None
    member = _member(session, user, project, "assignment")
    assert assignment is not None
    if assignment.entry.purpose == Purpose.REVIEW:
        member.require(Role.REVIEWER)
    return AssignmentAccess(_heed_archive(request, member), assignment)


OwnAssignment = Annotated[AssignmentAccess, Depends(_own_assignment)]
