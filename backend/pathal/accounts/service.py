import hashlib
import re
import secrets
from datetime import timedelta
from functools import cache

from pwdlib import PasswordHash
from sqlalchemy import delete, func, select

from pathal.accounts.models import Credential, CredentialKind, User
from pathal.audit import service as audit
from pathal.audit.models import AuditEvent
from pathal.columns import now
from pathal.database import Session
from pathal.errors import (
    ConflictError,
    NotFoundError,
    NotSignedInError,
    PathalError,
    TooManyRequestsError,
)

MIN_PASSWORD_LENGTH = 10
INVITATION_LIFE = timedelta(days=7)
DEFAULT_TOKEN_DAYS = 90
MAX_FAILED_SIGN_INS = 10
FAILURE_WINDOW_MINUTES = 15
DEFAULT_URL = "http://127.0.0.1:8000"

_passwords = PasswordHash.recommended()


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).where(User.name == name.strip().lower()))


def get_user(session: Session, name: str) -> User:
    user = find_user(session, name)
    if user is None:
        raise NotFoundError(f"There is no user called '{name}'.")
    return user


def create_user(session: Session, actor: User | None, name: str, *, is_admin: bool = False) -> User:
    name = name.strip().lower()
    if not re.fullmatch(r"\w[\w.@+'-]{0,99}", name):
        raise PathalError("A user name has 1 to 100 letters, digits and . @ + ' - _, no spaces.")
    if find_user(session, name):
        raise ConflictError(f"There is already a user called '{name}'.")
    user = User(name=name, is_admin=is_admin)
    session.add(user)
    session.flush()
    audit.record(session, actor, "user.created", subject=user.id, is_admin=is_admin)
    return user


def change_user(
    session: Session, actor: User | None, user: User, *, is_admin: bool | None, active: bool | None
) -> None:
    if user is actor and False in (is_admin, active):
        raise ConflictError("You cannot take away your own access. Ask another admin.")
    user.is_admin = user.is_admin if is_admin is None else is_admin
    user.active = user.active if active is None else active
    if not user.active:
        _revoke_all(session, user, *CredentialKind)
    audit.record(
        session, actor, "user.changed", subject=user.id, is_admin=user.is_admin, active=user.active
    )


def invite(session: Session, actor: User | None, user: User, base_url: str = DEFAULT_URL) -> str:
    """A link that sets the user's password, once. Earlier links stop working."""
    _revoke_all(session, user, CredentialKind.INVITATION)
    token = _issue(session, user, CredentialKind.INVITATION, INVITATION_LIFE)
    audit.record(session, actor, "user.invited", subject=user.id)
    # Browsers do not send the fragment, so the token reaches no log.
    return f"{(session.settings.public_url or base_url).rstrip('/')}/set-password#{token}"


def accept_invitation(session: Session, token: str, password: str) -> User:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise PathalError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    user = authenticate(session, token, CredentialKind.INVITATION)
    # Of two requests with one link, only one deletes it.
    if user is None or not revoke(session, token):
        raise NotSignedInError("This link has been used or has expired. Ask for a new one.")
    user.password_hash = _passwords.hash(password)
    _revoke_all(session, user, CredentialKind.SESSION)
    audit.record(session, user, "password.set", subject=user.id)
    return user


def check_password(session: Session, name: str, password: str) -> User:
    # Unknown names are limited too, so that the limit does not tell which accounts exist.
    subject = _digest(name.strip().lower())[:16]
    failures = select(func.count()).where(
        AuditEvent.subject == subject,
        AuditEvent.action == "sign-in.failed",
        AuditEvent.at > now() - timedelta(minutes=FAILURE_WINDOW_MINUTES),
    )
    if session.scalars(failures).one() >= MAX_FAILED_SIGN_INS:
        raise TooManyRequestsError(
            f"Too many wrong passwords. Try again in {FAILURE_WINDOW_MINUTES} minutes."
        )
    user = find_user(session, name)
    matches = _passwords.verify(password, (user and user.password_hash) or _decoy_hash())
    if user is None or not user.active or not matches:
        audit.record(session, user, "sign-in.failed", subject=subject)
        session.commit()  # The error rolls back whatever is not committed.
        raise NotSignedInError("The name or the password is wrong.")
    return user


def start_session(session: Session, user: User) -> str:
    audit.record(session, user, "sign-in", subject=user.id)
    session.execute(delete(Credential).where(Credential.expires_at < now()))
    life = timedelta(hours=session.settings.session_hours)
    return _issue(session, user, CredentialKind.SESSION, life)


def create_api_token(
    session: Session, actor: User | None, user: User, days: int, note: str = ""
) -> str:
    audit.record(session, actor, "token.created", subject=user.id, days=days)
    return _issue(session, user, CredentialKind.API, timedelta(days=days), note)


def revoke_api_token(session: Session, user: User, token_id: int) -> None:
    token = session.get(Credential, token_id)
    if token is None or token.user_id != user.id or token.kind != CredentialKind.API:
        raise NotFoundError("You have no such token.")
    session.delete(token)
    audit.record(session, user, "token.revoked", subject=user.id)


def authenticate(session: Session, token: str, kind: CredentialKind) -> User | None:
    return session.scalar(
        select(User)
        .join(Credential)
        .where(Credential.digest == _digest(token), Credential.kind == kind)
        .where(Credential.expires_at > now(), User.active)
    )


def revoke(session: Session, token: str) -> bool:
    """Whether there was such a token."""
    removal = delete(Credential).where(Credential.digest == _digest(token))
    return session.scalar(removal.returning(Credential.id)) is not None


def _issue(
    session: Session, user: User, kind: CredentialKind, life: timedelta, note: str = ""
) -> str:
    if not user.active:
        raise ConflictError(f"'{user.name}' has been deactivated.")
    token = secrets.token_hex(32)
    session.add(
        Credential(user=user, kind=kind, digest=_digest(token), note=note, expires_at=now() + life)
    )
    return token


def _revoke_all(session: Session, user: User, *kinds: CredentialKind) -> None:
    session.execute(
        delete(Credential).where(Credential.user_id == user.id, Credential.kind.in_(kinds))
    )


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


@cache
def _decoy_hash() -> str:
    """Checked in place of a missing password, so that a refusal always takes as long."""
    return _passwords.hash(secrets.token_hex())
