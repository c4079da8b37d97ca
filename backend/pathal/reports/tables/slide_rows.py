from typing import Literal
from uuid import UUID

from pydantic import Field

from pathal.core.round_settings import Complexity
from pathal.core.schemas import Output
from pathal.study.labelling.mark_schemas import SlideMark
from pathal.study.labelling.review_schemas import ModelOpinion, TimelineEvent, TrainingRecord
from pathal.study.models.labels import LabelSource, LabelState
from pathal.study.models.slides import Override, QualityFinding, SlideState, Split


class SlideReference(Output):
    """All that readers are told."""

    id: UUID


class SlideRow(Output):
    """The people's label and the model's grade are separate columns.

    Each further question adds a column named by its key, and `model_KEY` once it has been learnt.
    """

    file: str
    patient: str | None
    label: str | None
    gleason: str | None
    source: LabelSource | None
    label_state: LabelState | Literal["companion"]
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
    final_label: str | None = Field(
        description="A person's; else the one that a goal accepted or, with no goal, the model's."
    )
    final_source: LabelSource | Literal["model"] | None
    case: str | None
    stain: str | None
    has_image: bool
    unlike_training: bool | None = Field(description="Unlike the slides that the model has learnt.")


class StandingAnswer(Output):
    state: LabelState
    source: LabelSource | None
    label: str | None
    gleason: str | None


class SlideDetail(SlideRow):
    answers: dict[str, StandingAnswer] = Field(description="To further questions, by key.")
    path: str
    patient_id: int
    case_id: int | None
    companion: bool
    columns: dict[str, str] = Field(description="Its cells in the kept columns of manifests.")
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
    marks: list[SlideMark]
    model: ModelOpinion | None
    training: TrainingRecord | None
    timeline: list[TimelineEvent]
