"""Register a folder's slides, and have them encoded."""

from pathal.audit import service as audit
from pathal.database import Session
from pathal.jobs.attempt import Attempt
from pathal.jobs.models import Job
from pathal.slides.encoding import schedule_encoding
from pathal.slides.folders import allowed_folders
from pathal.slides.registration import Survey, register, survey
from pathal.slides.schemas import ImportReport, ImportRequest
from pathal.slides.service import count_usable
from pathal_worker.tasks.own_features import OwnFeatures, attach_features, read_features


def run(attempt: Attempt) -> None:
    attempt.progress("Reading the folder", 0)
    with attempt.reading() as (session, job):
        request = ImportRequest.model_validate(job.payload)
        allowed = allowed_folders(session.settings, job.project) if job.user else None
        found = survey(session, job.project, request, allowed)
    features = read_features(attempt, request, found) if request.features else None
    attempt.progress("Registering", 0.9)
    if request.dry_run:
        # The real thing, undone, so that a dry run cannot differ from it.
        with attempt.writing() as (session, job):
            result = _apply(session, job, found, features)
            session.rollback()
    with attempt.publishing() as (session, job):
        if not request.dry_run:
            result = _apply(session, job, found, features)
            schedule_encoding(session, job.user, job.project)
            audit.record(session, job.user, "import", job.project, job.id, new=result["new"])
        job.result = result


def _apply(
    session: Session, job: Job, found: Survey, features: OwnFeatures | None
) -> dict[str, object]:
    registration = register(session, job.project, found)
    if features is not None:
        attach_features(session, job.project, registration.slides, features)
    report = ImportReport(
        new=registration.new,
        relinked=len(found.moved),
        dry_run=job.payload["dry_run"],
        problems=[*found.problems, *registration.problems],
        notes=found.notes,
    )
    counted = count_usable(report, registration.slides).model_dump(mode="json")
    return counted | {"slide_ids": [str(slide.id) for slide in registration.slides]}
