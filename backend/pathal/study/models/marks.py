from pydantic import Field
from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pathal.core.schemas import Input, Line
from pathal.platform.columns import Base, Document, Key
from pathal.study.models.questions import QuestionKey
from pathal.study.models.slides import SlideKey

Ring = list[tuple[float, float]]


class Drawn(Input):
    """One point, or the corners of an outline, in the viewer's full-resolution pixels."""

    points: Ring
    label: Line | None = Field(
        default=None,
        description="A class; for ISUP `benign` or `pattern 3` to `pattern 5`. Unset: a lesion of "
        "whichever class the slide's label says.",
    )
    question: Line | None = Field(default=None, description="Its key. Unset: the first question.")
    wrong: bool = Field(default=False, description="The place is not of that class, or no lesion.")
    note: Line | None = None


class Mark(Base):
    """Append-only. It stands for as long as the reading, verdict or import that it came with.

    `drawn` has its words at the time. What it means today follows from the other columns. One
    with no points stands for an imported file with no marks, which takes the earlier ones away.
    """

    __tablename__ = "marks"

    id: Mapped[Key]
    slide_id: Mapped[SlideKey]
    # One of these three.
    reading_id: Mapped[int | None] = mapped_column(ForeignKey("readings.id"), index=True)
    review_id: Mapped[int | None] = mapped_column(ForeignKey("reviews.id"), index=True)
    import_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"), index=True)

    question_id: Mapped[QuestionKey] = mapped_column(index=True)
    # At most one of these three. Gleason patterns are not classes, nor is every background.
    class_id: Mapped[int | None] = mapped_column(ForeignKey("classes.id"))
    pattern: Mapped[int | None]
    background: Mapped[bool] = mapped_column(default=False)
    drawn: Mapped[Drawn] = mapped_column(Document(Drawn))
    holes: Mapped[list[Ring]] = mapped_column(Document(list[Ring]), default=list)
    # As ASAP counts. The slide's `origin` may not be known when its marks are imported.
    from_file_corner: Mapped[bool] = mapped_column(default=False)
