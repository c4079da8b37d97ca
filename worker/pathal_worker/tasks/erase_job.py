"""Delete the features, pictures, evidence and uploads of slides or projects that have gone."""

import time
from pathlib import Path

from sqlalchemy import text

from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.jobs.attempt import Attempt
from pathal.platform.jobs.schemas import FilesDeleted
from pathal.platform.models.jobs import JobKind
from pathal.sources.identity import SlideFile
from pathal.study.closing import delete_own_folders
from pathal.study.erasure.service import delete_unused_uploads, keys_in_use, uploads_of_the_erased
from pathal.study.removal import Leftovers
from pathal.study.rounds.erasing import erase_from_round_files
from pathal_worker.encoding.store import FeatureStore


def run(attempt: Attempt) -> None:
    settings = attempt.database.settings
    store = FeatureStore(settings.features_folder)
    attempt.progress("Deleting files", 0)
    with attempt.looking() as (session, job):
        leftovers = Leftovers.model_validate(job.payload)
        uploads = {*map(Path, leftovers.uploads), *uploads_of_the_erased(session, job.project)}
    if leftovers.quiet_at:
        time.sleep(max(0, (leftovers.quiet_at - now()).total_seconds()))
    for path in leftovers.unhashed:
        leftovers.add(SlideFile(Path(path)).content_hash)
    # By content too, because predictions and simulations share the store.
    hashes = leftovers.content_hashes
    keys = leftovers.feature_keys | (store.keys_of(hashes) if hashes else set())

    with attempt.publishing() as (session, job):
        in_use = keys_in_use(session, list(hashes), list(keys))
        for key in keys - in_use:
            store.delete(key)
        erase_from_round_files(session, job.project, leftovers.rows_by_round)
        delete_unused_uploads(session, job.project, uploads)
        if job.project.deleted_at:
            delete_own_folders(session, job.project)
        result = FilesDeleted(files_kept_for_other_slides=len(keys & in_use)).model_dump()
        job.payload, job.result = {}, result
        action = "patient.files-erased" if job.kind == JobKind.ERASE else "files.deleted"
        audit_log.record(session, job.user, action, job.project, job.id, **result)
    with attempt.database.engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            # The write-ahead log still holds the pages as they were.
            connection.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))
