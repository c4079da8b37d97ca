"""What a folder and its manifest hold, and which of it the project knows. It reads the disk."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from pathal.core.errors import PathalError
from pathal.core.progress import Progress
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.identity import SlideFile, bare_name
from pathal.sources.imaging.formats import file_signature, find_slides
from pathal.sources.manifests import Cohort, Entry, Problem, read_cohort
from pathal.sources.manifests.features import FeatureSource
from pathal.study.cohort.erased import Erasures
from pathal.study.cohort.folders import OUTSIDE, is_within
from pathal.study.imports.schemas import ImportRequest
from pathal.study.models.slides import Patient, Slide
from pathal.study.questions.asked import (
    first_question,
)


class Sighting(NamedTuple):
    entry: Entry
    path: str
    size_bytes: int | None
    signature: str
    slide_id: UUID | None  # None: it is new to the project.


@dataclass
class Inventory:
    sightings: list[Sighting]
    problems: list[Problem]
    notes: list[str]
    columns: frozenset[str]
    features: FeatureSource | None = None
    usual_dimension: int = 0
    to_erase: list[UUID] = field(default_factory=list)  # The manifest gives them to the erased.
    erased_files: list[str] = field(default_factory=list)


def take_inventory(
    session: Session,
    project: Project,
    request: ImportRequest,
    allowed: list[Path] | None,
    progress: Progress,
) -> Inventory:
    """Without `allowed` folders, files may lie anywhere."""
    folder = Path(request.folder).resolve()
    known, erasures = _KnownSlides(session, project), Erasures(session, project)
    cohort = _read(project, request, known)
    problems: list[Problem] = []
    files = {entry: SlideFile(entry.path) for entry in _usable(cohort, allowed, problems)}
    slides = known.recognise(files, erasures, progress)
    theirs = {
        entry
        for entry, file in files.items()
        if erasures.has_patient(entry.patient)
        or (entry not in slides and erasures.has_file(file, entry.patient))
    }
    cohort = erasures.without(
        folder, replace(cohort, problems=[*cohort.problems, *problems]), _in_order(files, theirs)
    )
    found = Inventory([], cohort.problems, cohort.notes, cohort.columns, cohort.features)
    found.to_erase = [slides[entry].id for entry in theirs if entry in slides]
    found.erased_files = [str(entry.path) for entry in theirs]
    for entry, file in files.items():
        slide = slides.get(entry)
        if entry in theirs or (request.relink and slide is None):
            continue
        if slide is None and (twins := known.same_as(entry, file)):
            message = f"This file is identical to {twins[0].file}. The slide is used once."
            found.problems.append(entry.problem(message))
            continue
        seen = str(entry.path), file.size_bytes, file_signature(entry.path)
        found.sightings.append(Sighting(entry, *seen, slide and slide.id))
    if request.relink:
        back = {each.slide_id for each in found.sightings}
        found.sightings = [each for each in found.sightings if each.slide_id in known.lost]
        message = "The folder has no file with this slide's content."
        found.problems = [Problem(message, s.file) for s in known.lost.values() if s.id not in back]
    return found


def _read(project: Project, request: ImportRequest, known: "_KnownSlides") -> Cohort:
    folder = Path(request.folder)
    if request.relink:
        named = (folder / slide.file for slide in known.lost.values())
        paths = {
            *find_slides(folder),
            *(p for p in named if p.is_relative_to(folder) and p.exists()),
        }
        return Cohort(
            None, [Entry(p.resolve(), str(p.relative_to(folder))) for p in sorted(paths)], []
        )
    manifest = folder / request.manifest if request.manifest else None
    features = folder / request.features if request.features else None
    scheme = first_question(project).scheme
    cohort = read_cohort(folder, manifest, scheme, request.options, features=features)
    if not cohort.entries and not cohort.problems:
        raise PathalError(f"There are no slides or images in {folder}.")
    return cohort


def _usable(cohort: Cohort, allowed: list[Path] | None, problems: list[Problem]) -> Iterator[Entry]:
    listed: set[Path] = set()
    for entry in cohort.entries:
        if not entry.has_image:
            problems.append(entry.problem("The folder has no image of this slide."))
        elif allowed is not None and not is_within(entry.path, allowed):
            problems.append(entry.problem(OUTSIDE))
        elif entry.path in listed:
            message = "This is a link to a file that is already listed. It is used once."
            problems.append(entry.problem(message))
        else:
            listed.add(entry.path)
            yield entry


def _in_order(entries: Iterable[Entry], wanted: set[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry in wanted]


class _Known(NamedTuple):
    id: UUID
    file: str
    path: str
    size_bytes: int | None
    content_hash: str | None
    patient: str | None


class _KnownSlides:
    """Finds the project's slides among files, wherever they lie and whatever they are called."""

    def __init__(self, session: Session, project: Project) -> None:
        columns = (Slide.id, Slide.file, Slide.path, Slide.size_bytes, Slide.content_hash)
        rows = select(*columns, Patient.identifier).join_from(Slide, Patient)
        found = session.execute(rows.where(Slide.project == project).order_by(Slide.file))
        self._by_path = {row.path: _Known(*row) for row in found}
        self._by_content: dict[int | None, dict[str | None, list[_Known]]] = {}

    @cached_property
    def lost(self) -> dict[UUID, _Known]:
        slides = self._by_path.values()
        return {slide.id: slide for slide in slides if not Path(slide.path).exists()}

    def recognise(
        self, files: dict[Entry, SlideFile], erasures: Erasures, progress: Progress
    ) -> dict[Entry, _Known]:
        """Each slide goes to one file: the one at its path, else of its name, else any."""
        slides = {entry: at for entry in files if (at := self._by_path.get(str(entry.path)))}
        taken = {slide.id for slide in slides.values()}
        alike: dict[Entry, list[_Known]] = {}
        for done, (entry, file) in enumerate(files.items()):
            progress("Looking at the files", done / len(files))
            if entry not in slides and (same := self.same_as(entry, file)):
                alike[entry] = same
        for by_name in (True, False):
            for entry, same in alike.items():
                if by_name:
                    same = [each for each in same if bare_name(each.file) == bare_name(entry.file)]
                elif erasures.has_file(files[entry], entry.patient):
                    continue  # It must not take the place of another patient's copy.
                free = [each for each in same if each.id not in taken]
                if free and entry not in slides:
                    slides[entry] = min(free, key=lambda each: each.file != entry.file)
                    taken.add(slides[entry].id)
        return slides

    def same_as(self, entry: Entry, file: SlideFile) -> list[_Known]:
        """One image under two patients is two slides, unless it has only moved."""
        same = []
        for size_bytes in {file.size_bytes, None} & self._by_size.keys():
            by_content = self._of_size(size_bytes)
            same += by_content.get(file.content_hash or "", [])
            # One that went before it was ever read has only its name and size to go by.
            same += [
                s for s in by_content.get(None, []) if bare_name(s.file) == bare_name(entry.file)
            ]
        return [
            slide
            for slide in same
            if not (slide.patient and entry.patient)
            or slide.patient.casefold() == entry.patient.casefold()
            or slide.id in self.lost
        ]

    @cached_property
    def _by_size(self) -> dict[int | None, list[_Known]]:
        slides = defaultdict(list)
        for slide in self._by_path.values():
            slides[slide.size_bytes or SlideFile(Path(slide.path)).size_bytes].append(slide)
        return slides

    def _of_size(self, size_bytes: int | None) -> dict[str | None, list[_Known]]:
        if size_bytes not in self._by_content:
            slides = self._by_content[size_bytes] = {}
            for slide in self._by_size[size_bytes]:
                content_hash = slide.content_hash or SlideFile(Path(slide.path)).content_hash
                slides.setdefault(content_hash, []).append(slide)
        return self._by_content[size_bytes]
