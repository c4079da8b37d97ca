"""An admin's changes to one slide, and the one place that says whether a slide can be used."""

from pathlib import Path

from sqlalchemy import func, select

from pathal.audit import service as audit
from pathal.database import Session
from pathal.erasure.memory import Erasures
from pathal.errors import ConflictError, PathalError
from pathal.grading.models import Reading
from pathal.imaging.formats import file_signature
from pathal.projects.service import Member, lock
from pathal.slides import removal
from pathal.slides.encoding import schedule_encoding
from pathal.slides.folders import require_allowed
from pathal.slides.identity import SlideFile
from pathal.slides.misreading import was_misread
from pathal.slides.models import Override, Slide, SlideState, Split
from pathal.slides.schemas import SlideChange

EXCLUDED_BY_ADMIN = "An admin has excluded this slide."
FILE_CHANGED = (
    "The file has changed since it was labelled. Put the old one back and import again, "
    "or accept the new one on the slide's page."
)


def change_slide(session: Session, admin: Member, slide: Slide, change: SlideChange) -> None:
    file = _replacement(session, admin, change.path) if change.path else None
    lock(session, admin.project)
    if change.override == Override.USE and (conflict := _conflict_of(slide)):
        raise ConflictError(conflict)
    if "mpp" in change.model_fields_set:
        slide.stated_mpp = change.mpp
    if "override" in change.model_fields_set:
        slide.override = change.override
    if change.override == Override.USE:
        slide.content_hash = None
    if file:
        _replace_file(session, admin, slide, file)
    slide.stale = True
    schedule_encoding(session, admin.user, admin.project)
    if slide.override == Override.EXCLUDE:
        mark(slide, EXCLUDED_BY_ADMIN)
    changed = change.model_dump(exclude_unset=True, exclude={"path"})
    action = "slide.replaced" if file else "slide.changed"
    audit.record(session, admin.user, action, admin.project, slide.id, **changed)


def _replacement(session: Session, admin: Member, name: str) -> SlideFile:
    require_allowed(session.settings, admin.project, Path(name))
    file = SlideFile(Path(name).resolve())
    if not file.path.is_file():
        raise PathalError(f"There is no file {name} on the server.")
    if Erasures(session, admin.project).has_file(file):
        raise ConflictError("This file is an erased patient's.")
    return file


def _replace_file(session: Session, admin: Member, slide: Slide, file: SlideFile) -> None:
    if (path := str(file.path)) != slide.path:
        if other := session.scalar(select(Slide.file).filter_by(project=slide.project, path=path)):
            raise ConflictError(f"That file is the slide {other} already. Remove that one first.")
        # Else the next import of the uploads would bring it in again.
        old = removal.Leftovers(uploads=[slide.path])
        removal.delete_leftovers(session, admin.user, admin.project, old)
    slide.path, slide.size_bytes, slide.content_hash = path, file.size_bytes, None
    slide.state, slide.width, slide.height = SlideState.PENDING, None, None
    slide.problem = None


def remove_slide(session: Session, admin: Member, slide: Slide, *, with_readings: bool) -> None:
    slide_id, project = slide.id, admin.project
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
    leftovers = removal.remove_slides(session, admin.user, project, [slide_id])
    removal.delete_leftovers(session, admin.user, project, leftovers)
    audit.record(session, admin.user, "slide.removed", project, slide_id, readings=readings)


def mark(slide: Slide, problem: str | None) -> None:
    """Ready, unless there is a problem, an admin has excluded it, or it has changed sides."""
    excluded = EXCLUDED_BY_ADMIN if slide.override == Override.EXCLUDE else None
    slide.problem = excluded or _conflict_of(slide) or problem
    slide.state = SlideState.UNUSABLE if slide.problem else SlideState.READY


def _conflict_of(slide: Slide) -> str | None:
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


def notice_change(session: Session, slide: Slide) -> None:
    """Have a worker look again at a file that was misread, or whose size or date has changed."""
    if slide.stale:
        return
    if file_signature(slide.location) not in ("", slide.signature) or was_misread(slide):
        lock(session, slide.project)
        slide.stale = True
        schedule_encoding(session, None, slide.project)
