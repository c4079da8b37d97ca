from typing import Any

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from pathal.platform.columns import Base, CreatedAt, Key


class AuditEvent(Base):
    """Triggers in the database refuse to change or delete a row."""

    __tablename__ = "audit_events"
    __table_args__ = (Index(None, "project_id", "id"), Index(None, "subject", "action"))

    id: Mapped[Key]
    at: Mapped[CreatedAt]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"))
    action: Mapped[str]
    subject: Mapped[str | None]
    detail: Mapped[dict[str, Any]] = mapped_column(JSON)
