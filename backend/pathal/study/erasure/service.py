"""Erasing patients: their rows at once, and their files by a job."""

from collections.abc import Collection, Sequence
from pathlib import Path
from uuid import UUID

from sqlalchemy import select

from pathal.core.encoders.feature_files import HDF5_SUFFIXES
from pathal.core.errors import NotFoundError
from pathal.platform import audit_log
from pathal.platform.database import Session, in_parts
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import DELETING, Job, JobKind
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.sources.identity import SlideFile, bare_name
from pathal.sources.imaging.formats import find_slides
from pathal.sources.manifests.marks import MARK_SUFFIXES
from pathal.study.cohort.erased import Erasures, Trace
from pathal.study.cohort.folders import is_upload, own_folders
from pathal.study.cohort.uploads import delete_upload
from pathal.study.erasure.records import Records, tables_of
from pathal.study.models.slides import Patient, Slide
from pathal.study.removal import Leftovers, delete_leftovers, remove_slides, require_none_running


def find_patient(session: Session, project: Project, name: str) -> int:
    """By identifier or, for a slide that has no patient, by file name."""
    known = select(Patient.id, Patient.identifier, Slide.file).join_from(Slide, Patient)
    named_first = known.where(Slide.project == project).order_by(Patient.identifier.nulls_last())
    for patient_id, identifier, file in session.execute(named_first):
        if (identifier or file).casefold() == name.strip().casefold():
            return patient_id
    raise NotFoundError(f"The project has no patient '{name}'.")


def erase_patient(session: Session, actor: User | None, project: Project, patient_id: int) -> Job:
    """The rows go at once. The job that is returned removes the files."""
    lock(session, project)
    patient = session.get(Patient, patient_id)
    if patient is None or patient.project_id != project.id:
        raise NotFoundError("The project has no such patient.")
    require_none_running(session, project, *set(JobKind) - set(DELETING))
    ids = session.scalars(select(Slide.id).where(Slide.patient == patient)).all()
    audit_log.record(session, actor, "patient.erased", project, patient_id, slides=len(ids))
    return _erase_slides(session, actor, project, ids, [*filter(None, [patient.identifier])])


def keep_out(session: Session, job: Job, slide_ids: Sequence[UUID], paths: Sequence[str]) -> None:
    """What an import or a prediction has found to be erased patients': slides, and other files."""
    if slide_ids:
        _erase_slides(session, job.user, job.project, slide_ids, within=job)
        audit_log.record(
            session, job.user, "slides.erased", job.project, job.id, slides=len(slide_ids)
        )
    theirs = [*paths, *tables_of(job)] if slide_ids or paths else []
    if uploads := [path for path in theirs if is_upload(session.settings, path)]:
        delete_leftovers(session, job.user, job.project, Leftovers(uploads=uploads))


def _erase_slides(
    session: Session,
    actor: User | None,
    project: Project,
    ids: Sequence[UUID],
    identifiers: Collection[str] = (),
    within: Job | None = None,
) -> Job:
    """And whatever else names them, or their patients. The caller holds the project's lock."""
    facts = select(Slide.id, Slide.file, Slide.path, Slide.size_bytes, Slide.content_hash)
    slides = [
        row for part in in_parts(ids) for row in session.execute(facts.where(Slide.id.in_(part)))
    ]
    traces = [Trace(slide.path, slide.size_bytes, slide.content_hash) for slide in slides]
    leftovers = remove_slides(session, actor, project, ids)
    records = Records(session, project, identifiers, {s.id: s.file for s in slides}, traces)
    traces = [_completed(trace) for trace in [*traces, *records.other_images()]]
    leftovers.uploads += records.tables()
    erasures = Erasures(session, project)
    erasures.remember(session, identifiers, traces)
    leftovers.feature_keys |= records.forget(erasures, within)
    leftovers.content_hashes |= {trace.content_hash for trace in traces if trace.content_hash}
    leftovers.uploads += [trace.path for trace in traces]
    return delete_leftovers(session, actor, project, leftovers)


def _completed(trace: Trace) -> Trace:
    file = SlideFile(Path(trace.path))
    size_bytes = file.size_bytes if trace.size_bytes is None else trace.size_bytes
    return Trace(trace.path, size_bytes, trace.content_hash or file.content_hash)


def uploads_of_the_erased(session: Session, project: Project) -> list[Path]:
    """Copies under other names, and files of their features and marks."""
    if not (erasures := Erasures(session, project)):
        return []
    kept = set(map(bare_name, session.scalars(select(Slide.file).filter_by(project=project))))
    theirs = []
    for folder in filter(Path.is_dir, own_folders(session.settings, project)):
        theirs += [path for path in find_slides(folder) if erasures.has_file(SlideFile(path))]
        suffixes = (*HDF5_SUFFIXES, *MARK_SUFFIXES)
        about_slides = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes)
        theirs += [
            path
            for path in about_slides
            if any(erasures.has_name(folder, name) for name in (path.name, path.stem))
            and kept.isdisjoint(map(bare_name, (path.name, path.stem)))
        ]
    return theirs


def keys_in_use(session: Session, hashes: list[str], keys: list[str]) -> set[str]:
    """Another project, or another patient's copy of the image, has the same files."""
    others = [
        *(Slide.content_hash.in_(part) for part in in_parts(hashes)),
        *(Slide.feature_key.in_(part) for part in in_parts(keys)),
    ]
    found = (session.scalars(select(Slide.stored_keys).where(each)) for each in others)
    return {key for slides in found for stored in slides for key in stored}


def delete_unused_uploads(session: Session, project: Project, paths: set[Path]) -> None:
    settings = session.settings
    folders = own_folders(settings, project)
    uploads = [str(path) for path in paths if any(map(path.is_relative_to, folders))]
    for part in in_parts(uploads):
        used = set(session.scalars(select(Slide.path).where(Slide.path.in_(part))))
        for path in set(part) - used:
            delete_upload(Path(path), settings.uploads_folder)
