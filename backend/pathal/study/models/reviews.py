from enum import StrEnum

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pathal.platform.columns import Base, CreatedAt, Key, ProjectKey
from pathal.study.models.slides import SlideKey


class Verdict(StrEnum):
    CONFIRM = "confirm"
    CORRECT = "correct"
    EXCLUDE = "exclude"


class Review(Base):
    """A verdict on a slide's label. Append-only: a slide's last one holds."""

    __tablename__ = "reviews"

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    slide_id: Mapped[SlideKey]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"), index=True)
    verdict: Mapped[Verdict]
    previous_label: Mapped[str | None]
    label: Mapped[str | None]
    gleason: Mapped[str | None]
    comment: Mapped[str | None]
    judged_reading_ids: Mapped[list[int]] = mapped_column(JSON)
    created_at: Mapped[CreatedAt]
