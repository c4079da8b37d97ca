"""What an import will do. A dry run stops here, so it cannot differ from the real thing."""

import hashlib
from pathlib import Path

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.manifests import Entry
from pathal.study.imports.inventory import Inventory, Sighting
from pathal.study.imports.register import Register, RegisteredSlide
from pathal.study.imports.schemas import ImportRecord, ImportRequest
from pathal.study.models.labels import LabelSource
from pathal.study.models.slides import SlideState
from pathal.study.questions.asked import (
    first_question,
)


class ImportPlan:
    def __init__(
        self, session: Session, project: Project, request: ImportRequest, found: Inventory
    ) -> None:
        self._request, self._found, self._scheme = request, found, first_question(project).scheme
        self.register = Register(session, project)
        self.problems = list(found.problems)
        self._by_path = {slide.path: slide for slide in self.register.slides.values()}
        self.listed = [(each.entry, self._take(each)) for each in found.sightings]
        self.register.settle_sides()
        for entry, slide in self.listed:
            self._settle_split(entry, slide)

    def report(self, *also_decided: object) -> ImportRecord:
        """`also_decided` is whatever else a later import must agree with."""
        register, found = self.register, self._found
        slides = [slide for _, slide in self.listed]
        usable = [slide for slide in slides if not slide.conflict]
        conflicts = [
            entry.problem(slide.conflict) for entry, slide in self.listed if slide.conflict
        ]
        new = [entry for entry, slide in self.listed if slide.id in register.added]
        decided = (new, register.changes, sorted(found.to_erase), also_decided)
        return ImportRecord(
            slides=len(usable),
            patients=len({slide.patient for slide in usable}),
            labels=sum(map(_has_label, usable)),
            new=len(new),
            relinked=sum(change.field == "path" for change in register.changes),
            erased=len(found.to_erase),
            dry_run=self._request.dry_run,
            changes=register.changes,
            omitted=self._omitted(),
            without_patient=[slide.file for slide in slides if not slide.patient.identifier],
            problems=[*self.problems, *conflicts],
            notes=found.notes,
            slide_ids=[
                each.id
                for each in slides
                if each.id in register.slides or not self._request.dry_run
            ],
            added_ids=[] if self._request.dry_run else list(register.added),
            plan_digest=hashlib.sha256(ascii(decided).encode()).hexdigest(),
        )

    def _take(self, seen: Sighting) -> RegisteredSlide:
        register, entry = self.register, seen.entry
        slide = self._by_path.get(seen.path)
        if slide is None and seen.slide_id:
            slide = register.slides.get(seen.slide_id)
        if slide is None:
            slide = register.add(seen.path, entry.file, entry.patient)
            slide.size_bytes = seen.size_bytes
        else:
            self._follow_file(slide, seen)
            if entry.patient:  # An empty cell must not part a slide from its patient's others.
                register.change(slide, "patient", entry.patient)
        if "site" in self._found.columns:
            register.change(slide, "site", entry.site)
        if "scanner" in self._found.columns:
            register.change(slide, "scanner", entry.scanner)
        if entry.mpp:  # Nor take away the scale that an admin gave.
            register.change(slide, "mpp", str(entry.mpp))
        self._take_label(entry, slide)
        return slide

    def _follow_file(self, slide: RegisteredSlide, seen: Sighting) -> None:
        before = slide.stale, slide.size_bytes
        if slide.path != seen.path:
            self.register.change(slide, "path", seen.path)
            slide.file = self.register.free_name(seen.entry.file, slide.file)
            slide.signature = seen.signature
        if seen.signature == slide.signature:
            slide.size_bytes = seen.size_bytes
        slide.stale |= seen.signature != slide.signature or slide.state == SlideState.UNUSABLE
        if (slide.stale, slide.size_bytes) != before:
            self.register.touched.add(slide)

    def _take_label(self, entry: Entry, slide: RegisteredSlide) -> None:
        if entry.label is None:
            if self._found.columns & {"label", "gleason"}:
                self.register.change(slide, "label", None)
            return
        text = entry.label.gleason or self._scheme.classes[entry.label.index]
        if text == slide.label:
            return
        # A grade group alone does not replace a score that says the same and more.
        earlier = slide.label and self._scheme.parse(slide.label)
        if entry.label.gleason or not earlier or earlier.index != entry.label.index:
            self.register.change(slide, "label", text)

    def _settle_split(self, entry: Entry, slide: RegisteredSlide) -> None:
        side = slide.patient.split
        if entry.split and side is None:
            self.register.change(slide, "split", entry.split)
        elif entry.split and side != entry.split:
            self.problems.append(
                entry.problem(
                    f"The patient is in the {side} set for good, so the slide stays there "
                    f"and does not go to the {entry.split} set."
                )
            )

    def _omitted(self) -> list[str]:
        if not self._request.manifest:
            return []
        folder = f"{Path(self._request.folder).resolve()}/"
        listed = {slide.id for _, slide in self.listed}.union(self._found.to_erase)
        slides = self.register.slides.values()
        return sorted(s.file for s in slides if s.id not in listed and s.path.startswith(folder))


def _has_label(slide: RegisteredSlide) -> bool:
    by_people = slide.label_source not in (None, LabelSource.IMPORTED)
    return (slide.peoples_label if by_people else slide.label) is not None
