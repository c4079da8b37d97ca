"""Remove an erased patient's features, pictures, evidence and uploaded files."""

from pathlib import Path

from sqlalchemy import select, text

from pathal.audit import service as audit
from pathal.erasure.service import Leftovers
from pathal.imaging.formats import slide_files
from pathal.jobs.attempt import Attempt
from pathal.rounds.erasing import erase_from_round_files
from pathal.slides.models import Slide
from pathal_worker.encoding.store import FeatureStore


def run(attempt: Attempt) -> None:
    settings = attempt.database.settings
    store = FeatureStore(settings.features_folder)
    attempt.progress("Erasing", 0)
    with attempt.reading() as (session, job):
        leftovers = Leftovers.model_validate(job.payload)
    # By content too, because predictions and simulations share the store.
    keys = leftovers.feature_keys | store.keys_of(leftovers.content_hashes)

    with attempt.publishing() as (session, job):
        # Another project, or another patient's copy of the image, has the same files.
        others = select(Slide.stored_keys).where(Slide.content_hash.in_(leftovers.content_hashes))
        in_use = {key for stored in session.scalars(others) for key in stored}
        for key in keys - in_use:
            store.delete(key)
        erase_from_round_files(session, job.project, leftovers.rows_by_round)
        for upload in filter(Path.exists, map(Path, leftovers.uploads)):
            for file in reversed(slide_files(upload)):
                file.unlink(missing_ok=True)
        job.payload, job.result = {}, {"files_kept_for_other_slides": len(keys & in_use)}
        audit.record(session, job.user, "patient.files-erased", job.project, job.id, **job.result)
    with attempt.database.engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            # The write-ahead log still holds the pages as they were.
            connection.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))
