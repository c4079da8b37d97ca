"""What a folder and its manifest hold, and which of it the project knows. It reads the disk."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from pathal.core.errors import PathalError
from pathal.core.progress import Progress
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.identity import SlideFile, stand_in_path
from pathal.sources.imaging.formats import file_signature, find_slides
from pathal.sources.manifests import Cohort, Entry, Problem, Setting, read_cohort
from pathal.study.cohort.erased import Erasures
from pathal.study.cohort.folders import OUTSIDE, is_within
from pathal.study.imports.known_slides import Known, KnownSlides
from pathal.study.imports.schemas import ImportRequest
from pathal.study.questions.asked import first_question, questions_of


class Sighting(NamedTuple):
    entry: Entry
    path: str
    size_bytes: int | None
    signature: str
    slide_id: UUID | None  # None: it is new to the project.


@dataclass
class Inventory:
    cohort: Cohort  # For what it says of the manifest as a whole.
    problems: list[Problem]
    sightings: list[Sighting] = field(default_factory=list)
    to_erase: list[UUID] = field(default_factory=list)  # The manifest gives them to the erased.
    erased_files: list[str] = field(default_factory=list)


def setting_of(project: Project) -> Setting:
    titles = {question.key: question.title for question in questions_of(project)}
    return Setting(titles, project.feature_columns if project.encoding is None else ())


def take_inventory(
    session: Session,
    project: Project,
    request: ImportRequest,
    allowed: list[Path] | None,
    progress: Progress,
) -> Inventory:
    """Without `allowed` folders, files may lie anywhere."""
    folder = Path(request.folder).resolve()
    known, erasures = KnownSlides(session, project), Erasures(session, project)
    cohort = _read(project, request, known)
    problems: list[Problem] = []
    files = {entry: SlideFile(entry.path) for entry in _usable(folder, cohort, allowed, problems)}
    slides = known.recognise_by_name(folder, files, known.recognise(files, erasures, progress))

    def is_erased(entry: Entry) -> bool:
        if entry in slides:
            return erasures.has_patient(entry.patient)
        if entry.has_image:
            return erasures.has_file(files[entry], entry.patient)
        return erasures.has_name(folder, entry.file, entry.patient)

    theirs = dict.fromkeys(filter(is_erased, files))
    cohort = replace(cohort, problems=[*cohort.problems, *problems])
    found = Inventory(cohort, erasures.without(folder, cohort, theirs).problems)
    found.to_erase = [slides[entry].id for entry in theirs if entry in slides]
    found.erased_files = [str(entry.path) for entry in theirs]
    for entry, file in files.items():
        slide = slides.get(entry)
        if entry in theirs or (request.relink and slide is None):
            continue
        if slide is None and entry.has_image and (twins := known.same_as(entry, file)):
            message = f"This file is identical to {twins[0].file}. The slide is used once."
            found.problems.append(entry.problem(message))
        else:
            found.sightings.append(_sighting(entry, file, slide))
    if request.relink:
        _keep_the_lost(found, known)
    return found


def _sighting(entry: Entry, file: SlideFile, slide: Known | None) -> Sighting:
    if not entry.has_image:
        return Sighting(entry, slide.path if slide else str(entry.path), 0, "", slide and slide.id)
    seen = str(entry.path), file.size_bytes, file_signature(entry.path)
    return Sighting(entry, *seen, slide and slide.id)


def _keep_the_lost(found: Inventory, known: KnownSlides) -> None:
    back = {each.slide_id for each in found.sightings}
    found.sightings = [each for each in found.sightings if each.slide_id in known.lost]
    missing = [slide for slide in known.lost.values() if slide.id not in back]
    message = "The folder has no file with this slide's content."
    found.problems = [Problem(message, slide.file) for slide in missing if slide.has_image]
    if bare := len(missing) - len(found.problems):
        found.cohort.notes.append(f"Slides that still have no image: {bare:,}.")


def _read(project: Project, request: ImportRequest, known: KnownSlides) -> Cohort:
    folder = Path(request.folder)
    if request.relink:
        named = (folder / slide.file for slide in known.lost.values() if slide.has_image)
        paths = {
            *find_slides(folder),
            *(p for p in named if p.is_relative_to(folder) and p.exists()),
        }
        return Cohort(
            None, [Entry(p.resolve(), str(p.relative_to(folder))) for p in sorted(paths)], []
        )
    cohort = read_cohort(
        folder,
        folder / request.manifest if request.manifest else None,
        first_question(project).scheme,
        request.options,
        features=folder / request.features if request.features else None,
        setting=setting_of(project),
    )
    if not cohort.entries and not cohort.problems:
        raise PathalError(f"There are no slides or images in {folder}.")
    return cohort


def _usable(
    folder: Path, cohort: Cohort, allowed: list[Path] | None, problems: list[Problem]
) -> Iterator[Entry]:
    listed: set[Path] = set()
    for read in cohort.entries:
        entry = read if read.has_image else replace(read, path=stand_in_path(folder, read.file))
        if entry.has_image and allowed is not None and not is_within(entry.path, allowed):
            problems.append(entry.problem(OUTSIDE))
        elif entry.path in listed:
            message = "This is a link to a file that is already listed. It is used once."
            problems.append(entry.problem(message))
        else:
            listed.add(entry.path)
            yield entry
