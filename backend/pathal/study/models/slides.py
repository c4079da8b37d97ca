from enum import StrEnum
from pathlib import Path
from typing import Annotated
from uuid import UUID, uuid4

from pydantic import BaseModel
from sqlalchemy import (
    BigInteger,
    ForeignKey,
    Index,
    String,
    UniqueConstraint,
    cast,
    false,
    literal_column,
    true,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from pathal.core.encoders.correction import Correction, Stroke
from pathal.platform.columns import Base, CreatedAt, Document, Key, ProjectKey
from pathal.platform.models.projects import Project

# x, y and side, in the viewer's full-resolution pixels.
PatchBox = tuple[int, int, int]


class Split(StrEnum):
    TRAIN = "train"
    TEST = "test"
    SEALED = "sealed"


class Patient(Base):
    """Exists only while it has a slide."""

    __tablename__ = "patients"
    __table_args__ = (
        UniqueConstraint("project_id", "identifier"),
        Index(None, "project_id", "split"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    identifier: Mapped[str | None]  # None: a slide with no known patient is its own.
    split: Mapped[Split | None]  # Set once, by the manifest or by the next round.


class Case(Base):
    """A patient's accession. A slide with none is a case of its own."""

    __tablename__ = "cases"
    __table_args__ = (
        UniqueConstraint("patient_id", "identifier"),
        Index(None, "project_id", "identifier"),
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectKey]
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"))
    identifier: Mapped[str]


class FormerSide(Base):
    """The side of a removed slide or its patient, which an import must not let them change."""

    __tablename__ = "former_sides"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)  # Of the identifier, or the content.
    split: Mapped[Split]


class SlideState(StrEnum):
    PENDING = "pending"
    READY = "ready"
    UNUSABLE = "unusable"
    COMPANION = "companion"  # It can be viewed, and is never ready for anything else.


class Override(StrEnum):
    """An admin's word against the quality check."""

    USE = "use"
    EXCLUDE = "exclude"


# The codes of findings.
DUPLICATE = "duplicate"
PATCHES_OUTSIDE = "patches-outside"


class QualityFinding(BaseModel, from_attributes=True):
    code: str
    message: str
    blocking: bool


class TissueCorrection(Base):
    """What an admin painted. It applies only while the slide's file has this content."""

    __tablename__ = "tissue_corrections"

    slide_id: Mapped[UUID] = mapped_column(ForeignKey("slides.id"), primary_key=True)
    content_hash: Mapped[str]
    strokes: Mapped[Correction] = mapped_column(Document(tuple[Stroke, ...]))


class KeptCell(Base):
    """Of a manifest's column that means nothing to pathal. An empty cell has no row."""

    __tablename__ = "kept_cells"
    __table_args__ = (Index(None, "project_id", "heading"),)

    slide_id: Mapped[UUID] = mapped_column(ForeignKey("slides.id"), primary_key=True)
    heading: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[ProjectKey]
    value: Mapped[str]


class Slide(Base):
    __tablename__ = "slides"
    __table_args__ = (
        UniqueConstraint("project_id", "path"),
        Index(None, "project_id", "file"),
        Index(None, "project_id", "doubt", "file"),
        Index(None, "project_id", "state", "stale"),
        Index(None, "project_id", "has_image"),
    )

    # Random, because readers see it: import order gives away the patient, and often the label.
    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    project_id: Mapped[ProjectKey]
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    case_id: Mapped[int | None] = mapped_column(ForeignKey("cases.id"), index=True)
    # Readers can open it beside its case's slides. It is never queued or trained on.
    companion: Mapped[bool] = mapped_column(default=False, server_default=false())
    stated_companion: Mapped[bool | None]  # By a manifest or an admin. None: its stain decides.
    # The side that it had with an earlier patient. It is never used on another.
    former_split: Mapped[Split | None]
    path: Mapped[str]  # Where it lies today. It is known by its content.
    # Without one it has only features, is known by its name, and its path is a stand-in.
    has_image: Mapped[bool] = mapped_column(default=True, server_default=true())
    file: Mapped[str]  # As the lab knows it: relative to the imported folder.
    site: Mapped[str | None]
    scanner: Mapped[str | None]
    stain: Mapped[str | None]
    stated_mpp: Mapped[float | None]
    created_at: Mapped[CreatedAt]

    state: Mapped[SlideState] = mapped_column(default=SlideState.PENDING)
    problem: Mapped[str | None]
    override: Mapped[Override | None]
    # True until a worker has looked at the file as it is now, with the project's present encoder.
    stale: Mapped[bool] = mapped_column(default=True)
    # Whether release 0.1 got its pixels or geometry wrong. None until its file has been checked.
    misread: Mapped[bool | None] = mapped_column(default=False)
    signature: Mapped[str | None]
    size_bytes: Mapped[int | None] = mapped_column(BigInteger)  # None: not seen since release 0.1.
    content_hash: Mapped[str | None]
    fingerprint: Mapped[str | None]
    duplicate_of_id: Mapped[UUID | None] = mapped_column(
        ForeignKey("slides.id", deferrable=True, initially="DEFERRED"), index=True
    )
    width: Mapped[int | None]
    height: Mapped[int | None]
    # Where the viewer's (0, 0) lies in the file.
    origin: Mapped[tuple[int, int]] = mapped_column(Document(tuple[int, int]), default=(0, 0))
    mpp: Mapped[float | None]
    # Of all that might be tissue: its area, the share under patches, and the rest by reason.
    tissue_mm2: Mapped[float | None]
    tissue_share: Mapped[float | None]
    left_out: Mapped[dict[str, float]] = mapped_column(Document(dict[str, float]), default=dict)
    doubt: Mapped[float | None]  # 0 to 1: how much the tissue that was found needs a look.
    findings: Mapped[list[QualityFinding]] = mapped_column(
        Document(list[QualityFinding]), default=list
    )
    patches: Mapped[list[PatchBox]] = mapped_column(
        Document(list[PatchBox]), default=list, deferred=True
    )
    feature_key: Mapped[str | None]
    picture: Mapped[str | None]
    # All that it ever had in the feature store, so that an erasure finds them.
    stored_keys: Mapped[set[str]] = mapped_column(Document(set[str]), default=set)

    project: Mapped[Project] = relationship()
    patient: Mapped[Patient] = relationship()
    correction: Mapped[TissueCorrection | None] = relationship(cascade="all, delete-orphan")

    @property
    def location(self) -> Path:
        return Path(self.path)

    def use_features(self, key: str | None, picture: str | None = None) -> None:
        self.feature_key, self.picture = key, picture
        keys = (key, picture and Path(picture).stem)
        self.stored_keys = self.stored_keys | {each for each in keys if each}


HAS_FINDINGS = cast(Slide.findings, String) != literal_column("'[]'")
Index(
    "ix_slides_with_findings",
    Slide.project_id,
    postgresql_where=HAS_FINDINGS,
    sqlite_where=HAS_FINDINGS,
)

SlideKey = Annotated[UUID, mapped_column(ForeignKey("slides.id"), index=True)]


class Erased(Base):
    """The digest of something that an erased patient was known by. See `cohort.erased`."""

    __tablename__ = "erased"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)
