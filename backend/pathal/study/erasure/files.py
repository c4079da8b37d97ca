"""Which files may go once their slides' rows have."""

from pathlib import Path

from sqlalchemy import select

from pathal.core.encoders.feature_files import HDF5_SUFFIXES
from pathal.platform.database import Session, in_parts
from pathal.platform.models.projects import Project
from pathal.sources.identity import SlideFile, bare_name
from pathal.sources.imaging.formats import find_slides
from pathal.sources.manifests.marks import MARK_SUFFIXES
from pathal.study.cohort.erased import Erasures
from pathal.study.cohort.folders import own_folders
from pathal.study.cohort.uploads import delete_upload
from pathal.study.models.slides import Slide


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
