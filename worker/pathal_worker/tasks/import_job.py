"""Register a folder's slides, and have them encoded."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from pathal.core.errors import ConflictError
from pathal.core.progress import part_of
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.jobs.attempt import Attempt
from pathal.platform.models.jobs import Job
from pathal.study.cohort import damage
from pathal.study.cohort.encoding import schedule_encoding
from pathal.study.cohort.folders import allowed_folders
from pathal.study.erasure.service import erase_slides
from pathal.study.imports.planning import Plan
from pathal.study.imports.schemas import ImportOrder, ImportRecord
from pathal.study.imports.survey import Survey, survey
from pathal.study.removal import Leftovers, delete_leftovers
from pathal_worker.tasks.own_features import OwnFeatures


def run(attempt: Attempt) -> None:
    attempt.progress("Reading the folder", 0)
    with attempt.reading() as (session, job):
        order = ImportOrder.model_validate(job.payload)
        allowed = allowed_folders(session.settings, job.project) if job.user else None
        found = survey(session, job.project, order, allowed, part_of(attempt.progress, 0, 0.5))
    features = OwnFeatures(attempt, order, found) if order.features else None
    attempt.progress("Registering", 0.9)
    if order.dry_run:
        with attempt.reading() as (session, job):
            _, record = _plan(session, job, found, features)
        with attempt.publishing() as (_, job):
            job.result = record.model_dump(mode="json")
        return
    with attempt.reading() as (session, job):
        damaged = damage.mendable(session, job.project)
    with _without_garbage_collection(), attempt.publishing() as (session, job):
        plan, record = _plan(session, job, found, features)
        _require_as_shown(session, order, record)
        plan.register.write()
        if features:
            features.attach(session, job.project)
        damage.look_again(session, damaged)
        _keep_the_erased_out(session, job, found)
        schedule_encoding(session, job.user, job.project)
        audit_log.record(session, job.user, "import", job.project, job.id, new=record.new)
        job.result = record.model_dump(mode="json")


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """It would go over every row again and again, while readers wait for the lock."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _plan(
    session: Session, job: Job, found: Survey, features: OwnFeatures | None
) -> tuple[Plan, ImportRecord]:
    plan = Plan(session, job.project, ImportOrder.model_validate(job.payload), found)
    if features is None:
        return plan, plan.report()
    features.add_to(session, job.project, plan)
    record = plan.report(features.keys)
    record.replaced_encoding = job.project.encoding
    return plan, record


def _require_as_shown(session: Session, order: ImportOrder, record: ImportRecord) -> None:
    if order.dry_run_id is None:
        return
    shown = session.get(Job, order.dry_run_id)
    if not (shown and shown.result and shown.result.get("plan_digest") == record.plan_digest):
        raise ConflictError(
            "The folder, the manifest or the project has changed since the dry run, so nothing "
            "was imported. Start again, to see what the import would do now."
        )


def _keep_the_erased_out(session: Session, job: Job, found: Survey) -> None:
    if found.to_erase:
        erase_slides(session, job.user, job.project, found.to_erase)
        slides = len(found.to_erase)
        audit_log.record(session, job.user, "slides.erased", job.project, job.id, slides=slides)
    uploads = f"{session.settings.uploads_folder}/"
    if theirs := [path for path in found.erased_files if path.startswith(uploads)]:
        delete_leftovers(session, job.user, job.project, Leftovers(uploads=theirs))
