"""Delete the features, pictures, evidence and uploads of slides whose rows have gone."""

from pathlib import Path

from sqlalchemy import select, text

from pathal.platform import audit_log
from pathal.platform.database import Session, in_parts
from pathal.platform.jobs.attempt import Attempt
from pathal.platform.models.projects import Project
from pathal.sources.identity import SlideFile, bare_name
from pathal.sources.imaging.formats import find_slides
from pathal.study.cohort.erased import Erasures
from pathal.study.cohort.folders import own_folders
from pathal.study.cohort.uploads import delete_upload
from pathal.study.models.slides import Slide
from pathal.study.removal import Leftovers
from pathal.study.rounds.erasing import erase_from_round_files
from pathal_worker.encoding.external import HDF5_SUFFIXES
from pathal_worker.encoding.store import FeatureStore


def run(attempt: Attempt) -> None:
    settings = attempt.database.settings
    store = FeatureStore(settings.features_folder)
    attempt.progress("Deleting files", 0)
    with attempt.reading() as (session, job):
        leftovers = Leftovers.model_validate(job.payload)
        uploads = {*map(Path, leftovers.uploads), *_uploads_of_the_erased(session, job.project)}
    # By content too, because predictions and simulations share the store.
    hashes = leftovers.content_hashes
    keys = leftovers.feature_keys | (store.keys_of(hashes) if hashes else set())

    with attempt.publishing() as (session, job):
        in_use = _keys_in_use(session, list(hashes), list(keys))
        for key in keys - in_use:
            store.delete(key)
        erase_from_round_files(session, job.project, leftovers.rows_by_round)
        _delete_unused_uploads(session, job.project, uploads)
        job.payload, job.result = {}, {"files_kept_for_other_slides": len(keys & in_use)}
        audit_log.record(
            session, job.user, "patient.files-erased", job.project, job.id, **job.result
        )
    with attempt.database.engine.connect() as connection:
        if connection.dialect.name == "sqlite":
            # The write-ahead log still holds the pages as they were.
            connection.execute(text("PRAGMA wal_checkpoint(TRUNCATE)"))


def _uploads_of_the_erased(session: Session, project: Project) -> list[Path]:
    """Copies under other names, and files of their features."""
    if not (erasures := Erasures(session, project)):
        return []
    kept = set(map(bare_name, session.scalars(select(Slide.file).filter_by(project=project))))
    theirs = []
    for folder in filter(Path.is_dir, own_folders(session.settings, project)):
        theirs += [path for path in find_slides(folder) if erasures.has_file(SlideFile(path))]
        features = (path for path in folder.rglob("*") if path.suffix.lower() in HDF5_SUFFIXES)
        theirs += [
            path
            for path in features
            if erasures.has_name(folder, path.name) and bare_name(path.name) not in kept
        ]
    return theirs


def _keys_in_use(session: Session, hashes: list[str], keys: list[str]) -> set[str]:
    """Another project, or another patient's copy of the image, has the same files."""
    others = [
        *(Slide.content_hash.in_(part) for part in in_parts(hashes)),
        *(Slide.feature_key.in_(part) for part in in_parts(keys)),
    ]
    found = (session.scalars(select(Slide.stored_keys).where(each)) for each in others)
    return {key for slides in found for stored in slides for key in stored}


def _delete_unused_uploads(session: Session, project: Project, paths: set[Path]) -> None:
    settings = session.settings
    folders = own_folders(settings, project)
    uploads = [str(path) for path in paths if any(map(path.is_relative_to, folders))]
    for part in in_parts(uploads):
        used = set(session.scalars(select(Slide.path).where(Slide.path.in_(part))))
        for path in set(part) - used:
            delete_upload(Path(path), settings.uploads_folder)
