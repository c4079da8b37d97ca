"""Every random draw of labels that people are to check."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.core.finishing import Design
from pathal.platform.columns import Base, CreatedAt, Document, Key, ProjectKey
from pathal.study.models.rounds import Round


class SampleKind(StrEnum):
    CONTROL = "control"  # Of people's labels that a round did not flag.
    HELD_OUT = "held-out"  # Of people's labels in the test and sealed sets.
    SPOT_CHECK = "spot-check"  # Of the model's labels.
    GOAL = "goal"  # Of the model's labels, for one attempt at a goal.


class Places(BaseModel):
    """The population of a goal's sample, the surest first.

    A slide is known by its `RoundSlide.row`, so an erasure leaves no link to it here.
    """

    row: list[int]
    class_id: list[int]  # The model's label.
    chance: list[float]  # Of an error, as the model saw it.


class Sample(Base):
    __tablename__ = "samples"
    __table_args__ = (Index(None, "project_id", "kind"),)

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"))
    kind: Mapped[SampleKind]
    population: Mapped[int]
    size: Mapped[int]
    seed: Mapped[int | None] = mapped_column(BigInteger)  # Release 0.1 kept none.
    readings_per_slide: Mapped[int]
    negative_class_id: Mapped[int | None] = mapped_column(ForeignKey("classes.id"))
    created_at: Mapped[CreatedAt]

    goal_id: Mapped[int | None] = mapped_column(ForeignKey("goals.id"))
    design: Mapped[Design | None] = mapped_column(Document(Design))  # None: uniform.
    places: Mapped[Places | None] = mapped_column(Document(Places), deferred=True)
    dropped_at: Mapped[datetime | None]  # When its goal gave up this attempt.

    round: Mapped[Round] = relationship()


class SampleItem(Base):
    """A drawn slide. In a goal's sample, `place` is among the sample's `places`.

    It outlives its slide, anonymously, so that no removal can take an error out of a sample.
    """

    __tablename__ = "sample_items"

    sample_id: Mapped[int] = mapped_column(ForeignKey("samples.id"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    slide_id: Mapped[UUID | None] = mapped_column(
        ForeignKey("slides.id", ondelete="SET NULL"), index=True
    )
    class_id: Mapped[int] = mapped_column(ForeignKey("classes.id"))  # The label under test.
    agreed: Mapped[bool | None]  # For a goal: whether the first blind answer bore it out.
