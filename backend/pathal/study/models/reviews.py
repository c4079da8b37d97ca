from enum import StrEnum

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.platform.columns import Base, CreatedAt, Key, ProjectKey
from pathal.study.models.marks import Drawn, Mark
from pathal.study.models.questions import Question, QuestionKey
from pathal.study.models.slides import SlideKey


class Verdict(StrEnum):
    CONFIRM = "confirm"
    CORRECT = "correct"
    EXCLUDE = "exclude"


class Review(Base):
    """A verdict on a slide's label. Append-only: the last on a slide and question holds."""

    __tablename__ = "reviews"

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    slide_id: Mapped[SlideKey]
    question_id: Mapped[QuestionKey]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"), index=True)
    verdict: Mapped[Verdict]
    class_id: Mapped[int | None] = mapped_column(ForeignKey("classes.id"))
    # Both as they were called at the time.
    previous_label: Mapped[str | None]
    label: Mapped[str | None]
    gleason: Mapped[str | None]
    comment: Mapped[str | None]
    judged_reading_ids: Mapped[list[int]] = mapped_column(JSON)
    created_at: Mapped[CreatedAt]
    set_aside: Mapped[bool] = mapped_column(default=False)  # As an answer can be.

    question: Mapped[Question] = relationship()
    mark_rows: Mapped[list[Mark]] = relationship(order_by=Mark.id)

    @property
    def marks(self) -> list[Drawn]:
        return [mark.drawn for mark in self.mark_rows]
