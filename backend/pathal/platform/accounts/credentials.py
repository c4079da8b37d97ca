"""Sessions, API tokens and links: random secrets, of which only a digest is kept."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import ColumnElement, and_, delete, select

from pathal.core.errors import ConflictError
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.accounts import Credential, CredentialKind, User


def issue(
    session: Session, user: User, kind: CredentialKind, life: timedelta, **more: object
) -> str:
    """`more` sets the credential's other columns."""
    if not user.active:
        raise ConflictError(f"'{user.name}' has been deactivated.")
    token = secrets.token_hex(32)
    session.add(
        Credential(user=user, kind=kind, digest=digest(token), expires_at=now() + life, **more)
    )
    return token


def is_valid(token: str, kind: CredentialKind) -> ColumnElement[bool]:
    return and_(
        Credential.digest == digest(token), Credential.kind == kind, Credential.expires_at > now()
    )


def authenticate(session: Session, token: str, kind: CredentialKind) -> User | None:
    holder = select(User).join(Credential, Credential.user_id == User.id)
    return session.scalar(holder.where(is_valid(token, kind), User.active))


def revoke(session: Session, token: str) -> None:
    session.execute(delete(Credential).where(Credential.digest == digest(token)))


def revoke_all(session: Session, user: User, *conditions: ColumnElement[bool]) -> None:
    session.execute(delete(Credential).where(Credential.user_id == user.id, *conditions))


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
