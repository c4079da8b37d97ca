from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.platform.columns import Base, CreatedAt, Document, Key, ProjectKey
from pathal.platform.models.jobs import Job
from pathal.study.models.rounds import Round
from pathal.study.models.scores import HeldOutResult


class ReaderStudy(Base):
    __tablename__ = "reader_studies"

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"))
    readers: Mapped[int]
    created_at: Mapped[CreatedAt]

    round: Mapped[Round] = relationship()


class StudyGroup(StrEnum):
    EASY = "easy"
    HARD = "hard"
    NOISY = "noisy"


class StudySlide(Base):
    __tablename__ = "study_slides"

    entry_id: Mapped[int] = mapped_column(ForeignKey("queue_entries.id"), primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("reader_studies.id"), index=True)
    group: Mapped[StudyGroup]
    label: Mapped[str]  # The one that the round judged, whatever has become of it since.


class SealedScore(Base):
    """A project has at most one."""

    __tablename__ = "sealed_scores"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    round_id: Mapped[int] = mapped_column(ForeignKey("rounds.id"))
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    result: Mapped[HeldOutResult | None] = mapped_column(Document(HeldOutResult))

    round: Mapped[Round] = relationship()
    job: Mapped[Job] = relationship()


class SealedSlide(Base):
    """One that was scored. Classes have the names that the model's round gave them."""

    __tablename__ = "sealed_slides"

    slide_id: Mapped[UUID] = mapped_column(ForeignKey("slides.id"), primary_key=True)
    label: Mapped[str]
    prediction: Mapped[str]
    probabilities: Mapped[list[float]] = mapped_column(Document(list[float]))
