from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, true
from sqlalchemy.orm import Mapped, mapped_column

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.project_options import ProjectOptions
from pathal.platform.columns import Base, CreatedAt, Document, Key


class Project(Base):
    __tablename__ = "projects"

    id: Mapped[Key]
    name: Mapped[str] = mapped_column(unique=True)
    options: Mapped[ProjectOptions] = mapped_column(Document(ProjectOptions))
    # None: the lab brings its own features.
    encoding: Mapped[EncodingSpec | None] = mapped_column(Document(EncodingSpec))
    # The headings of those features, if they came from a table.
    feature_columns: Mapped[list[str]] = mapped_column(
        Document(list[str]), default=list, server_default="[]", deferred=True
    )
    created_at: Mapped[CreatedAt]
    archived_at: Mapped[datetime | None]
    # The row stays, emptied and renamed, because the audit log points to it.
    deleted_at: Mapped[datetime | None]


class Role(StrEnum):
    """Each role can do all that the ones before it can."""

    PATHOLOGIST = "pathologist"
    REVIEWER = "reviewer"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


class Membership(Base):
    __tablename__ = "memberships"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    role: Mapped[Role]
    # Until it is, the role opens nothing. See `accounts.invitations`.
    accepted: Mapped[bool] = mapped_column(default=True, server_default=true())
