"""Finding a project's slides among files, wherever they lie and whatever they are called."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from pathal.core.progress import Progress
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.identity import SlideFile, bare_name, stand_in_path
from pathal.sources.manifests import Entry
from pathal.sources.manifests.matching import match_to_slides
from pathal.study.cohort.erased import Erasures
from pathal.study.models.slides import Patient, Slide


class Known(NamedTuple):
    id: UUID
    file: str
    path: str
    size_bytes: int | None
    content_hash: str | None
    has_image: bool
    patient: str | None


class KnownSlides:
    def __init__(self, session: Session, project: Project) -> None:
        columns = (Slide.id, Slide.file, Slide.path, Slide.size_bytes, Slide.content_hash)
        rows = select(*columns, Slide.has_image, Patient.identifier).join_from(Slide, Patient)
        found = session.execute(rows.where(Slide.project == project).order_by(Slide.file))
        self._by_path = {row.path: Known(*row) for row in found}
        self._by_content: dict[int | None, dict[str | None, list[Known]]] = {}

    @cached_property
    def lost(self) -> dict[UUID, Known]:
        slides = self._by_path.values()
        return {slide.id: slide for slide in slides if not Path(slide.path).exists()}

    def recognise(
        self, files: dict[Entry, SlideFile], erasures: Erasures, progress: Progress
    ) -> dict[Entry, Known]:
        """Each slide goes to one file: the one at its path, else of its name, else any."""
        slides = {entry: at for entry in files if (at := self._by_path.get(str(entry.path)))}
        taken = {slide.id for slide in slides.values()}
        alike: dict[Entry, list[Known]] = {}
        for done, (entry, file) in enumerate(files.items()):
            progress("Looking at the files", done / len(files))
            if entry.has_image and entry not in slides and (same := self.same_as(entry, file)):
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

    def recognise_by_name(
        self, folder: Path, entries: Iterable[Entry], found: dict[Entry, Known]
    ) -> dict[Entry, Known]:
        """Adds to those `found`. A slide or an entry that has no image has only its name."""
        taken = {slide.id for slide in found.values()}
        free = {slide.file: slide for slide in self._by_path.values() if slide.id not in taken}
        unknown = {entry.file: entry for entry in entries if entry not in found}
        bare = [file for file, slide in free.items() if not slide.has_image]
        images = [file for file, entry in unknown.items() if entry.has_image]
        pairs = list(match_to_slides(bare, images, "slides").names.items()) if bare else []
        if names := unknown.keys() - set(images):
            fitting = match_to_slides(names, free.keys() - {name for _, name in pairs}, "features")
            pairs += [(name, file) for file, name in fitting.names.items()]
        return found | {
            unknown[listed]: free[file]
            for listed, file in pairs
            # Two cohorts may each have a slide-1.
            if _may_be_theirs(free[file], unknown[listed])
            or free[file].path in (str(stand_in_path(folder, file)), str(folder / file))
        }

    def same_as(self, entry: Entry, file: SlideFile) -> list[Known]:
        """One image under two patients is two slides, unless it has only moved."""
        same = []
        for size_bytes in {file.size_bytes, None} & self._by_size.keys():
            by_content = self._of_size(size_bytes)
            same += by_content.get(file.content_hash or "", [])
            # One that went before it was ever read has only its name and size to go by.
            same += [
                s for s in by_content.get(None, []) if bare_name(s.file) == bare_name(entry.file)
            ]
        return [slide for slide in same if _may_be_theirs(slide, entry) or slide.id in self.lost]

    @cached_property
    def _by_size(self) -> dict[int | None, list[Known]]:
        slides = defaultdict(list)
        for slide in (each for each in self._by_path.values() if each.has_image):
            slides[slide.size_bytes or SlideFile(Path(slide.path)).size_bytes].append(slide)
        return slides

    def _of_size(self, size_bytes: int | None) -> dict[str | None, list[Known]]:
        if size_bytes not in self._by_content:
            slides = self._by_content[size_bytes] = {}
            for slide in self._by_size[size_bytes]:
                content_hash = slide.content_hash or SlideFile(Path(slide.path)).content_hash
                slides.setdefault(content_hash, []).append(slide)
        return self._by_content[size_bytes]


def _may_be_theirs(slide: Known, entry: Entry) -> bool:
    stated = None if entry.patient_is_assumed else entry.patient
    return not (slide.patient and stated) or slide.patient.casefold() == stated.casefold()
