"""Whether a slide can be used. Its state is written here, and nowhere else."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import update

from pathal.platform.database import Session, in_parts
from pathal.study.models.slides import Override, Slide, SlideState, Split

EXCLUDED_BY_ADMIN = "An admin has excluded this slide."
NO_FEATURES = "It has no features. Import them with the slide."
NO_IMAGE = "It has features, and no image yet. Import or relink the folder that holds it."
FILE_CHANGED = (
    "The file has changed since it was labelled. Put the old one back and import again, "
    "or accept the new one on the slide's page."
)
# A whole slide whose patches release 0.1 chose, which recorded no doubt.
IS_OUTDATED = Slide.picture.is_not(None) & Slide.doubt.is_(None)


def mark(slide: Slide, problem: str | None) -> None:
    """Ready, unless there is a problem, an admin has excluded it, or it has changed sides."""
    excluded = EXCLUDED_BY_ADMIN if slide.override == Override.EXCLUDE else None
    slide.problem = excluded or conflict_of(slide) or problem
    usable = SlideState.COMPANION if slide.companion else SlideState.READY
    slide.state = SlideState.UNUSABLE if slide.problem else usable


def conflict_of(slide: Slide) -> str | None:
    return slide.former_split and side_conflict(slide.former_split, slide.patient.split)


def side_conflict(of_slide: Split | None, of_patient: Split | None) -> str | None:
    """Using such a slide on either side would put its patient on both."""
    if None in (of_slide, of_patient) or of_slide == of_patient:
        return None
    return (
        f"The slide was in the {of_slide} set, and a manifest has given it to a patient of the "
        f"{of_patient} set, so it is left out. If the manifest is wrong, correct it and import "
        "again."
    )


def look_again(session: Session, ids: Sequence[UUID]) -> None:
    """No round uses them meanwhile. The caller holds the project's lock, and schedules them."""
    for part in in_parts(ids):
        slides = update(Slide).where(Slide.id.in_(part))
        session.execute(slides.values(stale=True))
        session.execute(slides.filter_by(state=SlideState.READY).values(state=SlideState.PENDING))
