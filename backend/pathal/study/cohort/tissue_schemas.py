from uuid import UUID

from pydantic import Field, field_validator

from pathal.core.encoders.correction import Correction
from pathal.core.schemas import Input, Line, Output
from pathal.study.models.slides import QualityFinding, SlideState

MAX_POINTS_IN_ALL = 50_000


class SheetRow(Output):
    """Shares are of all that might be tissue."""

    file: str
    doubt: float | None = Field(
        description="0 to 1: how much it needs a look. Null where no tissue was looked for."
    )
    tissue_mm2: float | None = Field(description="All that might be tissue.")
    tissue_share: float | None = Field(description="The share that lies under patches.")
    left_out: dict[str, float] = Field(description="The other shares, by reason.")
    corrected: bool
    state: SlideState
    stale: bool = Field(description="Waiting to be checked and encoded.")
    problem: str | None
    findings: list[QualityFinding]
    width: int | None
    height: int | None
    picture_version: str | None = Field(description="Changes with its picture. Null without one.")
    id: UUID


class Coverage(Output):
    tissue_share: float | None = Field(
        description="Under patches, as a mean over the ready whole slides. Null without any."
    )
    max_patches: int | None = Field(description="The project's setting; null keeps all tissue.")
    outdated: int = Field(
        description="Slides whose patches release 0.1 chose. Saving the encoder chooses them again."
    )


class CorrectionView(Output):
    strokes: Correction
    version: str = Field(description="Changes with the strokes, and with the slide's image.")


class CorrectionChange(Input):
    strokes: Correction = Field(description="All of them, in order. None clears the correction.")
    version: Line | None = Field(
        default=None, description="Of the correction that was edited. Another one is not replaced."
    )

    @field_validator("strokes")
    @classmethod
    def _limit_points(cls, strokes: Correction) -> Correction:
        if sum(len(stroke.points_level0) for stroke in strokes) > MAX_POINTS_IN_ALL:
            raise ValueError(f"A correction can have at most {MAX_POINTS_IN_ALL:,} points in all.")
        return strokes
