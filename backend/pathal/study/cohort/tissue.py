"""How much of its slides' tissue a project sees, and the corrections that an admin paints.

A correction belongs to the image that it was painted on.
"""

import hashlib
from uuid import UUID

from pydantic import Field, field_validator
from pydantic_core import to_json
from sqlalchemy import func, select

from pathal.core.encoders.correction import Correction
from pathal.core.errors import ConflictError, PathalError
from pathal.core.schemas import Input, Line, Output
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.platform.projects import Member, lock
from pathal.study.cohort.encoding import schedule_encoding
from pathal.study.cohort.state import IS_OUTDATED
from pathal.study.models.slides import QualityFinding, Slide, SlideState, TissueCorrection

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


def coverage_of(session: Session, project: Project) -> Coverage:
    is_ready = Slide.state == SlideState.READY
    share, outdated = session.execute(
        select(
            func.avg(Slide.tissue_share).filter(is_ready), func.count().filter(IS_OUTDATED)
        ).where(Slide.project == project, Slide.picture.is_not(None), ~Slide.stale)
    ).one()
    limit = project.encoding.max_patches if project.encoding else None
    return Coverage(tissue_share=share, max_patches=limit, outdated=outdated)


def view_correction(slide: Slide) -> CorrectionView:
    painted = slide.correction
    strokes = painted.strokes if painted and painted.content_hash == slide.content_hash else ()
    version = hashlib.sha256(to_json([slide.content_hash, strokes])).hexdigest()[:16]
    return CorrectionView(strokes=strokes, version=version)


def painted_images(session: Session, project: Project) -> dict[str, Correction]:
    """The project's corrections by their images' content, wherever a copy of one may lie."""
    painted = select(TissueCorrection).join(Slide).where(Slide.project == project)
    in_order = session.scalars(painted.order_by(Slide.file))
    return {each.content_hash: each.strokes for each in in_order}


def correct_tissue(session: Session, admin: Member, slide: Slide, change: CorrectionChange) -> None:
    """A round that is running keeps the patches that it began with."""
    lock(session, admin.project)
    content_hash = _require_paintable(slide)
    present = view_correction(slide)
    if change.strokes == present.strokes:
        return
    if change.version not in (None, present.version):
        raise ConflictError(
            "The slide's correction or its file has changed since you opened it. "
            "Load it again, and paint over that."
        )
    _require_on_slide(slide, change.strokes)
    if change.strokes:
        slide.correction = painted = slide.correction or TissueCorrection()
        painted.strokes, painted.content_hash = change.strokes, content_hash
    else:
        slide.correction = None
    slide.stale = True
    schedule_encoding(session, admin.user, admin.project, [slide.id])
    added = sum(stroke.adds for stroke in change.strokes)
    counts = {"adding": added, "leaving_out": len(change.strokes) - added}
    audit_log.record(session, admin.user, "slide.corrected", admin.project, slide.id, **counts)


def _require_paintable(slide: Slide) -> str:
    """Returns the hash of its image."""
    if slide.project.encoding is None:
        raise ConflictError(
            "This project uses the lab's own features, so pathal chooses no patches. "
            "Correct the tissue where the features are made, or set an encoder."
        )
    if not (slide.width and slide.content_hash):
        raise ConflictError(slide.problem or "Wait until a worker has checked this slide.")
    if slide.picture is None:
        raise ConflictError("This is a plain image, which is read whole, as one patch.")
    return slide.content_hash


def _require_on_slide(slide: Slide, strokes: Correction) -> None:
    """A brush may run over the edge, but not by more than the slide's own size."""
    side = max(slide.width or 0, slide.height or 0)
    for number, stroke in enumerate(strokes, start=1):
        places = (place for point in stroke.points_level0 for place in point)
        if stroke.width_level0 > side or not all(-side <= place <= 2 * side for place in places):
            raise PathalError(
                f"Stroke {number} reaches far outside the slide, which is {slide.width:,} by "
                f"{slide.height:,} pixels. Give it in the slide's full-resolution pixels."
            )
        if not stroke.width_level0 and len(stroke.points_level0) < 3:
            raise PathalError(f"Stroke {number} has no width, so it needs three points or more.")
