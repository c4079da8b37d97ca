"""An admin's changes to one slide, and the one place that says whether a slide can be used."""

from pathlib import Path

from pydantic import Field
from sqlalchemy import func, select

from pathal.core.errors import ConflictError, PathalError
from pathal.core.schemas import Input, Line
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.projects import lock
from pathal.sources.identity import SlideFile
from pathal.sources.imaging.slide import PLAUSIBLE_MPP
from pathal.study import removal
from pathal.study.cohort.cases import take_up_roles
from pathal.study.cohort.encoding import schedule_encoding
from pathal.study.cohort.erased import Erasures
from pathal.study.cohort.folders import require_allowed
from pathal.study.cohort.state import (
    EXCLUDED_BY_ADMIN,
    conflict_of,
    look_again,
    mark,
)
from pathal.study.models.labelling import Reading
from pathal.study.models.slides import Override, Slide


class SlideChange(Input):
    """Fields that are left out stay as they are."""

    override: Override | None = Field(
        default=None, description="`use` also accepts a file that has changed. Null: no override."
    )
    mpp: float | None = Field(default=None, ge=PLAUSIBLE_MPP[0], le=PLAUSIBLE_MPP[1])
    companion: bool | None = Field(
        default=None, description="Whether readers only open it beside its case's other slides."
    )
    path: Line | None = Field(
        default=None, description="Another file for this slide. Its label and readings stay."
    )


def change_slide(session: Session, actor: User | None, slide: Slide, change: SlideChange) -> None:
    file = _replacement(session, slide, change.path) if change.path else None
    lock(session, slide.project)
    if change.override == Override.USE and (conflict := conflict_of(slide)):
        raise ConflictError(conflict)
    if "mpp" in change.model_fields_set:
        slide.stated_mpp = change.mpp
    if "override" in change.model_fields_set:
        slide.override = change.override
    if change.override == Override.USE:
        slide.content_hash = None
    if change.companion is not None:
        slide.stated_companion = change.companion
        if slide.companion != change.companion:
            slide.companion = change.companion
            take_up_roles(session, [slide.id])
    if file:
        _replace_file(session, actor, slide, file)
    slide.stale = True
    schedule_encoding(session, actor, slide.project, [slide.id])
    if slide.override == Override.EXCLUDE:
        mark(slide, EXCLUDED_BY_ADMIN)
    changed = change.model_dump(exclude_unset=True, exclude={"path"})
    action = "slide.replaced" if file else "slide.changed"
    audit_log.record(session, actor, action, slide.project, slide.id, **changed)


def _replacement(session: Session, slide: Slide, name: str) -> SlideFile:
    require_allowed(session.settings, slide.project, Path(name))
    file = SlideFile(Path(name).resolve())
    if not file.path.is_file():
        raise PathalError(f"There is no file {name} on the server.")
    if Erasures(session, slide.project).has_file(file):
        raise ConflictError("This file is an erased patient's.")
    return file


def _replace_file(session: Session, actor: User | None, slide: Slide, file: SlideFile) -> None:
    if (path := str(file.path)) != slide.path:
        if other := session.scalar(select(Slide.file).filter_by(project=slide.project, path=path)):
            raise ConflictError(f"That file is the slide {other} already. Remove that one first.")
        # Else the next import of the uploads would bring it in again.
        old = removal.Leftovers(uploads=[slide.path])
        removal.delete_leftovers(session, actor, slide.project, old)
    slide.path, slide.size_bytes, slide.content_hash = path, file.size_bytes, None
    slide.width, slide.height, slide.has_image = None, None, True
    look_again(session, [slide.id])


def remove_slide(
    session: Session, actor: User | None, slide: Slide, *, with_readings: bool
) -> None:
    slide_id, project = slide.id, slide.project
    lock(session, project)
    by_people = select(func.count()).where(
        Reading.slide_id == slide_id, Reading.user_id.is_not(None)
    )
    readings = session.scalars(by_people).one()
    if readings and not with_readings:
        raise ConflictError(
            "People have read this slide. Exclude it to keep their readings, or say that those "
            "are to go with it."
        )
    removal.remember_sides(session, project, [slide_id])
    leftovers = removal.remove_slides(session, actor, project, [slide_id])
    removal.delete_leftovers(session, actor, project, leftovers)
    audit_log.record(session, actor, "slide.removed", project, slide_id, readings=readings)
