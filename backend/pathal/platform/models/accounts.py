from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, true
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.platform.columns import Base, CreatedAt, Key


class User(Base):
    """Never deleted, because readings name their reader."""

    __tablename__ = "users"

    id: Mapped[Key]
    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    oidc_subject: Mapped[str | None] = mapped_column(unique=True)
    is_admin: Mapped[bool] = mapped_column(default=False)
    active: Mapped[bool] = mapped_column(default=True)
    # False while a project's admin may hold the account. See `invitations`.
    vouched_for: Mapped[bool] = mapped_column(default=True, server_default=true())
    created_at: Mapped[CreatedAt]
    # Resets go here, so only a server admin sets it. Without it, a name that is an address serves.
    email: Mapped[str | None]
    wants_reminders: Mapped[bool] = mapped_column(default=True, server_default=true())
    mailed_at: Mapped[datetime | None]


class CredentialKind(StrEnum):
    SESSION = "session"
    API = "api"
    INVITATION = "invitation"


class Credential(Base):
    """A secret that was handed out. Only its digest is kept."""

    __tablename__ = "credentials"

    id: Mapped[Key]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    kind: Mapped[CredentialKind]
    digest: Mapped[str] = mapped_column(unique=True)
    note: Mapped[str] = mapped_column(default="")
    created_at: Mapped[CreatedAt]
    expires_at: Mapped[datetime]
    # For a link: who made it, unless a command did, and its project, if it opens only one.
    issuer_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"))

    user: Mapped[User] = relationship(foreign_keys=user_id)
    issuer: Mapped[User | None] = relationship(foreign_keys=issuer_id)
