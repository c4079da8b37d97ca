from typing import Annotated, Literal

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.core.labels import LabelScheme
from pathal.core.questions import FIRST_KEY, Kind, Subject
from pathal.platform.columns import Base, Document, Key, ProjectKey

QuestionKey = Annotated[int, mapped_column(ForeignKey("questions.id"))]


class ClassExample(Base):
    __tablename__ = "class_examples"

    id: Mapped[Key]
    class_id: Mapped[int] = mapped_column(ForeignKey("classes.id"), index=True)
    caption: Mapped[str]
    jpeg_base64: Mapped[str] = mapped_column(deferred=True)


class QuestionClass(Base):
    """It outlives a merge, because answers and rounds hold its id."""

    __tablename__ = "classes"

    id: Mapped[Key]
    question_id: Mapped[QuestionKey] = mapped_column(index=True)
    name: Mapped[str]
    former_names: Mapped[list[str]] = mapped_column(Document(list[str]), default=list)
    rank: Mapped[int]
    description: Mapped[str] = mapped_column(default="")
    merged_into_id: Mapped[int | None] = mapped_column(
        ForeignKey("classes.id", deferrable=True, initially="DEFERRED")
    )

    question: Mapped["Question"] = relationship(back_populates="every_class")
    examples: Mapped[list[ClassExample]] = relationship(order_by=ClassExample.id)


class Question(Base):
    __tablename__ = "questions"
    __table_args__ = (UniqueConstraint("project_id", "key"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    key: Mapped[str]
    title: Mapped[str]
    kind: Mapped[Kind] = mapped_column(String(32))
    # None for a number or a text.
    scheme_kind: Mapped[Literal["isup", "ordinal", "nominal"] | None] = mapped_column(String(32))
    subject: Mapped[Subject] = mapped_column(String(32), default="slide")
    required: Mapped[bool] = mapped_column(default=False)
    unit: Mapped[str | None]
    minimum: Mapped[float | None]
    maximum: Mapped[float | None]
    tolerance: Mapped[float | None]
    retired: Mapped[bool] = mapped_column(default=False)  # No longer asked. Its answers stay.

    every_class: Mapped[list[QuestionClass]] = relationship(
        order_by=(QuestionClass.rank, QuestionClass.id), lazy="selectin", back_populates="question"
    )

    @property
    def is_first(self) -> bool:
        """Its answer is the slide's `label`, and it alone can find a slide unsuitable."""
        return self.key == FIRST_KEY

    @property
    def classes(self) -> list[QuestionClass]:
        return [each for each in self.every_class if each.merged_into_id is None]

    @property
    def merged(self) -> list[QuestionClass]:
        return [each for each in self.every_class if each.merged_into_id]

    @property
    def class_ids(self) -> list[int]:
        return [each.id for each in self.classes]

    @property
    def scheme(self) -> LabelScheme:
        """Today's classes. Only for a class or a flag."""
        ids, now = self.class_ids, self.classes_now
        return LabelScheme(
            kind=self.scheme_kind,
            classes=tuple(each.name for each in self.classes),
            former_names=tuple(
                (name, ids.index(now[each.id].id))
                for each in reversed(self.every_class)
                for name in [*each.former_names, *([each.name] if each.merged_into_id else [])]
            ),
        )

    @property
    def classes_now(self) -> dict[int, QuestionClass]:
        """For the id of each class that it ever had, the class that this is today."""
        by_id = {each.id: each for each in self.every_class}

        def now(each: QuestionClass) -> QuestionClass:
            return now(by_id[each.merged_into_id]) if each.merged_into_id else each

        return {each.id: now(each) for each in self.every_class}
