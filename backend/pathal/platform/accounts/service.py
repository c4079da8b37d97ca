import re
import secrets
from datetime import timedelta
from functools import cache

from pwdlib import PasswordHash
from sqlalchemy import delete, select

from pathal.core.errors import (
    ConflictError,
    ForbiddenError,
    NotFoundError,
    NotSignedInError,
    PathalError,
    TooManyRequestsError,
)
from pathal.core.mail_server import is_address
from pathal.platform import audit_log
from pathal.platform.accounts.credentials import digest, issue, revoke_all
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.accounts import Credential, CredentialKind, User
from pathal.platform.models.audit_log import AuditEvent

MIN_PASSWORD_LENGTH = 10
DEFAULT_TOKEN_DAYS = 90
MAX_FAILED_SIGN_INS = 10  # For one name, from one source.
MAX_FAILED_SIGN_INS_BY_STRANGERS = 100  # For one name, from all addresses together.
FAILURE_WINDOW_MINUTES = 15

# The sources of a password that are not an address, and that no stranger can pose as.
_KNOWN_BROWSER = "known browser"
_INSIDE = "session or link"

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
        raise PathalError("A user name has no spaces: only up to 100 letters, digits and .@+'-_")
    session.lock_server()
    if find_user(session, name):
        raise ConflictError(f"There is already a user called '{name}'.")
    user = User(name=name, is_admin=is_admin, vouched_for=actor is None or actor.is_admin)
    session.add(user)
    session.flush()
    audit_log.record(session, actor, "user.created", subject=user.id, is_admin=is_admin)
    return user


def change_user(
    session: Session, actor: User | None, user: User, *, is_admin: bool | None, active: bool | None
) -> None:
    if user is actor and False in (is_admin, active):
        raise ConflictError("You cannot take away your own access. Ask another admin.")
    if is_admin and not (user.is_admin or user.vouched_for):
        raise ConflictError(
            f"A project's admin made the account '{user.name}', and may be able to sign in to it. "
            "Reset its password first, and send the new link to its owner."
        )
    user.is_admin = user.is_admin if is_admin is None else is_admin
    user.active = user.active if active is None else active
    if not user.active:
        revoke_all(session, user)
    audit_log.record(
        session, actor, "user.changed", subject=user.id, is_admin=user.is_admin, active=user.active
    )


def set_email(session: Session, actor: User | None, user: User, address: str) -> None:
    """An empty one takes it away. Unused links end, since one may have gone to the old address."""
    email = address.strip() or None
    if email and not is_address(email):
        raise PathalError("An email address looks like name@example.org.")
    if email != user.email:
        user.email = email
        revoke_all(session, user, Credential.kind == CredentialKind.INVITATION)
        audit_log.record(session, actor, "user.changed", subject=user.id, has_email=bool(email))


def set_password(session: Session, user: User, password: str) -> None:
    """Ends whatever the earlier password may have opened.

    A first password ends no API token, since only an operator can have made one.
    """
    if len(password) < MIN_PASSWORD_LENGTH:
        raise PathalError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    if user.password_hash:
        revoke_all(session, user, Credential.kind == CredentialKind.API)
    # Only a project's link stays, which is of no use without this password.
    revoke_all(
        session, user, Credential.kind != CredentialKind.API, Credential.project_id.is_(None)
    )
    user.password_hash = _passwords.hash(password)
    audit_log.record(session, user, "password.set", subject=user.id)


def change_password(session: Session, user: User, current: str, password: str) -> None:
    if not _password_fits(session, user.name, user, current, _INSIDE):
        raise ForbiddenError("The current password is wrong.")
    if password == current:
        raise PathalError("The new password must differ from the current one.")
    set_password(session, user, password)


def check_password(
    session: Session, name: str, password: str, address: str, mark: str | None
) -> User:
    """`mark` is what `browser_mark` gave this browser when it last signed in."""
    user = find_user(session, name)
    known = user and mark and secrets.compare_digest(mark.encode(), browser_mark(user).encode())
    source = _KNOWN_BROWSER if known else digest(address)[:8]
    if _password_fits(session, name, user, password, source) and user:
        checked = user.password_hash
        session.lock_server()  # A reset while the password was checked must end this session too.
        if user.password_hash == checked:
            return user
    raise NotSignedInError("The name or the password is wrong.")


def browser_mark(user: User) -> str:
    """Proof of having known the present password. Its salt keeps it from helping to guess it."""
    return digest(f"known browser {user.password_hash or secrets.token_hex()}")


def _password_fits(
    session: Session, name: str, user: User | None, password: str, source: str
) -> bool:
    """Failures count against their source, so that guessing shuts out only the guesser."""
    stored = user and user.password_hash
    # A new password starts a new count. Unknown names have one too, so it tells nothing.
    subject = digest(f"{name.strip().lower()} {stored}")[:16]
    failures = select(AuditEvent.detail).where(
        AuditEvent.subject == subject,
        AuditEvent.action == "sign-in.failed",
        AuditEvent.at > now() - timedelta(minutes=FAILURE_WINDOW_MINUTES),
    )
    sources = [detail["source"] for detail in session.scalars(failures)]
    by_stranger = source not in (_KNOWN_BROWSER, _INSIDE)
    if sources.count(source) >= MAX_FAILED_SIGN_INS or (
        by_stranger and len(sources) >= MAX_FAILED_SIGN_INS_BY_STRANGERS
    ):
        raise TooManyRequestsError(
            f"Too many wrong passwords. Try again in {FAILURE_WINDOW_MINUTES} minutes, "
            "or ask a server admin to reset yours."
        )
    if _passwords.verify(password, stored or _decoy_hash()) and user and user.active:
        return True
    audit_log.record(session, user, "sign-in.failed", subject=subject, source=source)
    session.commit()  # The caller's error rolls back whatever is not committed.
    return False


def start_session(session: Session, user: User) -> str:
    audit_log.record(session, user, "sign-in", subject=user.id)
    session.execute(delete(Credential).where(Credential.expires_at < now()))
    life = timedelta(hours=session.settings.session_hours)
    return issue(session, user, CredentialKind.SESSION, life)


def create_api_token(
    session: Session, actor: User | None, user: User, days: int, note: str = ""
) -> str:
    audit_log.record(session, actor, "token.created", subject=user.id, days=days)
    return issue(session, user, CredentialKind.API, timedelta(days=days), note=note)


def revoke_api_token(session: Session, user: User, token_id: int) -> None:
    token = session.get(Credential, token_id)
    if token is None or token.user_id != user.id or token.kind != CredentialKind.API:
        raise NotFoundError("You have no such token.")
    session.delete(token)
    audit_log.record(session, user, "token.revoked", subject=user.id)


@cache
def _decoy_hash() -> str:
    """Checked in place of a missing password, so that a refusal always takes as long."""
    return _passwords.hash(secrets.token_hex())
