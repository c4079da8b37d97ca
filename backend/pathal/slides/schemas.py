from uuid import UUID

from pydantic import Field

from pathal.imaging.slide import PLAUSIBLE_MPP
from pathal.imaging.tiles import Pyramid
from pathal.review.schemas import ModelOpinion, TimelineEvent, TrainingRecord
from pathal.rounds.settings import Complexity
from pathal.schemas import Input, Line, Output
from pathal.slides.models import (
    LabelSource,
    LabelState,
    Override,
    QualityFinding,
    SlideState,
    Split,
)


class FolderListing(Output):
    path: str | None = Field(description="Null for the list of allowed folders.")
    folders: list[str]
    manifests: list[str]
    slide_files: int = Field(description="Directly in this folder.")
    uploads: str = Field(description="The folder that the project's uploads go to.")


class Upload(Output):
    folder: str
    file: str


class SlideReference(Output):
    """All that readers are told."""

    id: UUID


class SlideRow(Output):
    """The people's label and the model's grade are separate columns."""

    file: str
    patient: str | None
    label: str | None
    gleason: str | None
    source: LabelSource | None
    label_state: LabelState
    model_label: str | None = Field(description="By the last round's model.")
    model_confidence: float | None
    model_round: int | None
    complexity: Complexity | None
    split: Split | None
    site: str | None
    scanner: str | None
    state: SlideState
    problem: str | None
    findings: list[QualityFinding]
    id: UUID


class SlideDetail(SlideRow):
    path: str
    width: int | None
    height: int | None
    mpp: float | None
    tissue_share: float | None = Field(description="How much of the tissue the patches cover.")
    patches: int
    left_out: dict[str, float] = Field(description="The other shares of it, by reason.")
    has_picture: bool
    picture_version: str | None = Field(description="Changes with the picture.")
    override: Override | None
    stale: bool = Field(description="Waiting to be checked and encoded.")
    duplicate_of_id: UUID | None
    model: ModelOpinion | None
    training: TrainingRecord | None
    timeline: list[TimelineEvent]


class SlideChange(Input):
    """Fields that are left out stay as they are."""

    override: Override | None = Field(
        default=None, description="`use` also accepts a file that has changed. Null: no override."
    )
    mpp: float | None = Field(default=None, ge=PLAUSIBLE_MPP[0], le=PLAUSIBLE_MPP[1])
    path: Line | None = Field(
        default=None, description="Another file for this slide. Its label and readings stay."
    )


class PatientRow(Output):
    id: int
    patient: str | None
    split: Split | None
    slides: int
    labelled: int


class ViewerPyramid(Pyramid):
    mpp: float | None
