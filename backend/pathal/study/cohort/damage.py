"""Finding the slides that a worker should look at again. It reads the disk, so it needs no lock."""

from collections.abc import Sequence
from pathlib import Path
from uuid import UUID

from sqlalchemy import select, update

from pathal.core.encoders.feature_files import FeatureFiles
from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.sources.imaging.formats import file_signature
from pathal.study.models.slides import Slide, SlideState


def without_features(session: Session, project: Project) -> list[UUID]:
    """Ready slides whose features are missing or damaged."""
    files = FeatureFiles(session.settings.features_folder)
    ready = select(Slide.id, Slide.feature_key).where(
        Slide.project == project, Slide.state == SlideState.READY, ~Slide.stale
    )
    return [slide_id for slide_id, key in session.execute(ready) if not (key and files.has(key))]


def mendable(session: Session, project: Project) -> list[UUID]:
    """Those, and the unusable slides whose file has come back or has been replaced."""
    unusable = select(Slide.id, Slide.path, Slide.signature).where(
        Slide.project == project, Slide.state == SlideState.UNUSABLE, ~Slide.stale
    )
    return without_features(session, project) + [
        slide_id
        for slide_id, path, signature in session.execute(unusable)
        if file_signature(Path(path)) not in ("", signature)
    ]


def look_again(session: Session, ids: Sequence[UUID]) -> None:
    """No round uses them meanwhile. The caller holds the project's lock, and schedules them."""
    for part in in_parts(ids):
        slides = update(Slide).where(Slide.id.in_(part))
        session.execute(slides.values(stale=True))
        session.execute(slides.filter_by(state=SlideState.READY).values(state=SlideState.PENDING))
