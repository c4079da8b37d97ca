"""Register a folder's slides, and have them encoded."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pathal.core.progress import part_of
from pathal.platform.database import Session
from pathal.platform.jobs.attempt import Attempt
from pathal.platform.models.jobs import Job
from pathal.platform.projects import lock_cohort
from pathal.study.cohort import damage
from pathal.study.cohort.folders import allowed_folders
from pathal.study.cohort.state import look_again
from pathal.study.erasure.service import keep_out
from pathal.study.imports import applying
from pathal.study.imports.inventory import Inventory, take_inventory
from pathal.study.imports.marks import ImportedMarks
from pathal.study.imports.own_features import OwnFeatures, usual_dimension
from pathal.study.imports.schemas import ImportOrder
from pathal_worker.encoding.external import import_features
from pathal_worker.encoding.store import FeatureStore


def run(attempt: Attempt) -> None:
    attempt.progress("Reading the folder", 0)
    with attempt.looking() as (session, job):
        order = ImportOrder.model_validate(job.payload)
        allowed = allowed_folders(session.settings, job.project) if job.user else None
        found = take_inventory(
            session, job.project, order, allowed, part_of(attempt.progress, 0, 0.5)
        )
        damaged = [] if order.dry_run else damage.mendable(session, job.project)
        usual = usual_dimension(session, job.project)
        marks = None
        if order.marks:
            folder, progress = Path(order.folder, order.marks), part_of(attempt.progress, 0.5, 0.5)
            marks = ImportedMarks(job.project, folder, found, allowed, progress)
    features = _read_features(attempt, order, found, usual)
    attempt.progress("Registering", 0.9)
    if order.dry_run:
        with attempt.looking() as (session, job):
            _, shown = applying.plan_import(session, job, found, features, marks)
        with attempt.publishing() as (_, job):
            job.result = shown.model_dump(mode="json")
        return

    def register(session: Session) -> None:
        job = session.get_one(Job, attempt.job_id)
        lock_cohort(session, job.project)
        look_again(session, damaged)
        result.update(applying.apply(session, job, found, features, marks).model_dump(mode="json"))

    result: dict[str, Any] = {}
    with _without_garbage_collection(), attempt.publishing(register) as (session, job):
        job.result = result
        keep_out(session, job, found.to_erase, found.erased_files)


def _read_features(
    attempt: Attempt, order: ImportOrder, found: Inventory, usual: int
) -> OwnFeatures | None:
    if (source := found.cohort.features) is None:
        return None
    store = None if order.dry_run else FeatureStore(attempt.database.settings.features_folder)
    features = OwnFeatures(source, found)
    read = import_features(source, store, features.wanted, usual)
    features.take(read, part_of(attempt.progress, 0.5, 0.9))
    return features


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """It would go over every row again and again, while readers wait for the lock."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
