from enum import StrEnum
from uuid import UUID

from sqlalchemy import ColumnElement, ForeignKey, Index, func
from sqlalchemy.orm import Mapped, mapped_column

from pathal.platform.columns import Base
from pathal.study.models.questions import Question
from pathal.study.models.slides import Slide


class LabelState(StrEnum):
    UNLABELLED = "unlabelled"
    LABELLED = "labelled"
    DISPUTED = "disputed"
    UNSUITABLE = "unsuitable"
    ATYPICAL = "atypical"
    EXCLUDED = "excluded"


SET_ASIDE = (LabelState.UNSUITABLE, LabelState.ATYPICAL, LabelState.EXCLUDED)


class LabelSource(StrEnum):
    REVIEW = "review"
    READERS = "readers"
    IMPORTED = "imported"


class SlideLabel(Base):
    """The standing answer to a question. Written only by `labelling.current_label`.

    A case's answer is on each of its slides. A slide that never had one has no row.
    """

    __tablename__ = "labels"
    __table_args__ = (Index(None, "question_id", "state", "source", "label"),)

    slide_id: Mapped[UUID] = mapped_column(ForeignKey("slides.id"), primary_key=True)
    question_id: Mapped[int] = mapped_column(ForeignKey("questions.id"), primary_key=True)
    state: Mapped[LabelState]
    source: Mapped[LabelSource | None]
    label: Mapped[str | None]  # Its class's name today, or the number or text.
    gleason: Mapped[str | None]
    version: Mapped[int]

    @classmethod
    def of(cls, question: Question) -> ColumnElement[bool]:
        """For an outer join to the slides."""
        return (cls.slide_id == Slide.id) & (cls.question_id == question.id)


LABEL_STATE = func.coalesce(SlideLabel.state, LabelState.UNLABELLED.value).label("label_state")
LABEL_VERSION = func.coalesce(SlideLabel.version, 0).label("label_version")
LABEL_COLUMNS = (
    LABEL_STATE,
    SlideLabel.source.label("label_source"),
    SlideLabel.label,
    SlideLabel.gleason,
    LABEL_VERSION,
)
