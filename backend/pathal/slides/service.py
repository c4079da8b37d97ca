from collections.abc import Sequence
from pathlib import Path

from pathal.accounts.models import User
from pathal.audit import service as audit
from pathal.cohorts import Problem
from pathal.database import Session
from pathal.errors import ConflictError
from pathal.imaging.formats import file_signature
from pathal.jobs import service as jobs
from pathal.jobs.models import Job, JobKind
from pathal.projects.models import Project
from pathal.projects.service import Member, lock
from pathal.slides.encoding import schedule_encoding
from pathal.slides.folders import require_allowed
from pathal.slides.models import Override, Slide, SlideState
from pathal.slides.schemas import ImportReport, ImportRequest, SlideChange

EXCLUDED_BY_ADMIN = "An admin has excluded this slide."
FILE_CHANGED = (
    "The file has changed since it was labelled. Put the old one back and import again, "
    "or accept the new one on the slide's page."
)


def start_import(
    session: Session, actor: User | None, project: Project, request: ImportRequest
) -> Job:
    """An admin is kept to the allowed folders. The command line, which has no actor, is not."""
    if actor is not None:
        for path in (".", request.manifest, request.features):
            require_allowed(session.settings, project, Path(request.folder, path or "."))
    if project.encoding is None and not (request.features or request.relink):
        raise ConflictError(
            "This project uses the lab's own features. Give those of the new slides too, "
            "or set an encoder."
        )
    return jobs.enqueue(session, actor, project, JobKind.IMPORT, request.model_dump())[0]


def count_usable(report: ImportReport, slides: Sequence[Slide]) -> ImportReport:
    """The report with its counts taken from these slides, and a problem for each unusable one."""
    unusable = {slide for slide in slides if slide.state == SlideState.UNUSABLE and not slide.stale}
    usable = [slide for slide in slides if slide not in unusable]
    faults = [Problem(slide.problem or "", slide.file) for slide in slides if slide in unusable]
    reported = set(report.problems)
    return report.model_copy(
        update={
            "slides": len(usable),
            "patients": len({slide.patient_id for slide in usable}),
            "labels": sum(slide.label is not None for slide in usable),
            "problems": [*report.problems, *(fault for fault in faults if fault not in reported)],
        }
    )


def change_slide(session: Session, admin: Member, slide: Slide, change: SlideChange) -> None:
    lock(session, admin.project)
    if "mpp" in change.model_fields_set:
        slide.stated_mpp = change.mpp
    if "override" in change.model_fields_set:
        slide.override = change.override
    if change.override == Override.USE:
        slide.content_hash = None
    slide.stale = True
    schedule_encoding(session, admin.user, admin.project)
    if slide.override == Override.EXCLUDE:
        mark(slide, EXCLUDED_BY_ADMIN)
    changed = change.model_dump(exclude_unset=True)
    audit.record(session, admin.user, "slide.changed", admin.project, slide.id, **changed)


def mark(slide: Slide, problem: str | None) -> None:
    """Ready, unless there is a problem or an admin has excluded it."""
    slide.problem = EXCLUDED_BY_ADMIN if slide.override == Override.EXCLUDE else problem
    slide.state = SlideState.UNUSABLE if slide.problem else SlideState.READY


def notice_change(session: Session, slide: Slide) -> None:
    """Have a worker look again at a file whose size or date is not as it was."""
    if not slide.stale and file_signature(slide.location) not in ("", slide.signature):
        lock(session, slide.project)
        slide.stale = True
        schedule_encoding(session, None, slide.project)
