"""What an import will do. A dry run stops here, so it cannot differ from the real thing."""

import hashlib
from pathlib import Path

from pathal.core.errors import PathalError
from pathal.core.questions import FIRST_KEY
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.sources.manifests import Entry
from pathal.sources.manifests.columns import LABEL_COLUMNS
from pathal.study.cohort.state import NO_FEATURES
from pathal.study.imports.inventory import Inventory, Sighting
from pathal.study.imports.register import YES_OR_NO, Register
from pathal.study.imports.registered import RegisteredSlide, read_answer
from pathal.study.imports.schemas import Fact, ImportRecord, ImportRequest
from pathal.study.models.labels import LabelSource
from pathal.study.models.slides import SlideState
from pathal.study.questions.asked import first_question

_TEXTS: tuple[Fact, ...] = ("case", "site", "scanner", "stain")


class ImportPlan:
    def __init__(
        self, session: Session, project: Project, request: ImportRequest, found: Inventory
    ) -> None:
        self._request, self._found, self._scheme = request, found, first_question(project).scheme
        self._cohort = found.cohort
        self.register = Register(session, project)
        self.problems, self._notes = list(found.problems), list(found.cohort.notes)
        self._by_path = {slide.path: slide for slide in self.register.slides.values()}
        self.listed = [(each.entry, self._take(each)) for each in found.sightings]
        self._added_columns = self._keep_columns()
        self.register.settle_sides()
        self.register.settle_roles()
        lacks_features = project.encoding is None and not request.features
        for entry, slide in self.listed:
            self._settle_split(entry, slide)
            lacking = NO_FEATURES if lacks_features and slide.id in self.register.added else None
            if (problem := entry.features_problem or lacking) and not slide.companion:
                self.problems.append(entry.problem(problem))

    def report(self, *also_decided: object) -> ImportRecord:
        """`also_decided` is whatever else a later import must agree with."""
        register, found = self.register, self._found
        slides = [slide for _, slide in self.listed]
        usable = [slide for slide in slides if not slide.conflict]
        conflicts = [
            entry.problem(slide.conflict) for entry, slide in self.listed if slide.conflict
        ]
        new = [entry for entry, slide in self.listed if slide.id in register.added]
        graded = [slide for slide in usable if not slide.companion]
        kept = [(entry.file, sorted(entry.kept.items())) for entry, _ in self.listed if entry.kept]
        decided = (new, register.changes, kept, sorted(found.to_erase), also_decided)
        return ImportRecord(
            slides=len(usable),
            patients=len({slide.patient for slide in usable}),
            labels=sum(map(_has_label, graded)),
            cases=len({slide.case_key for slide in usable if slide.case}),
            companions=len(usable) - len(graded),
            without_image=sum(not slide.has_image for slide in usable),
            answers={
                key: sum(key in slide.answers for slide in usable)
                for key in register.meanings
                if key in self._cohort.columns and key != FIRST_KEY
            },
            suggested_pattern=self._cohort.suggested_pattern,
            added_columns=self._added_columns,
            new=len(new),
            relinked=sum(change.field == "path" for change in register.changes),
            erased=len(found.to_erase),
            dry_run=self._request.dry_run,
            changes=register.changes,
            omitted=self._omitted(),
            without_patient=[slide.file for slide in slides if not slide.patient.identifier],
            problems=[*self.problems, *conflicts],
            notes=self._notes,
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
            slide.size_bytes, slide.has_image = seen.size_bytes, entry.has_image
        else:
            if entry.has_image:
                self._follow_file(slide, seen)
            # An empty cell must not part a slide from its patient's others.
            if entry.patient and not (entry.patient_is_assumed and slide.patient.identifier):
                register.change(slide, "patient", entry.patient)
        for fact in _TEXTS:
            # Without its column, a site is one from a barcode.
            if fact in self._cohort.columns or getattr(slide, fact) is None:
                register.change(slide, fact, getattr(entry, fact))
        # Nor may an empty cell take away what an admin has said.
        if entry.mpp:
            register.change(slide, "mpp", str(entry.mpp))
        if entry.companion is not None:
            register.change(slide, "companion", YES_OR_NO[entry.companion])
        self._take_label(entry, slide)
        self._take_answers(entry, slide)
        return slide

    def _follow_file(self, slide: RegisteredSlide, seen: Sighting) -> None:
        before = slide.stale, slide.size_bytes
        if slide.path != seen.path:
            self.register.change(slide, "path", seen.path)
            slide.file = self.register.free_name(seen.entry.file, slide.file)
            slide.signature = seen.signature if slide.has_image else None
            slide.has_image = True
        if seen.signature == slide.signature:
            slide.size_bytes = seen.size_bytes
        slide.stale |= seen.signature != slide.signature or slide.state == SlideState.UNUSABLE
        if (slide.stale, slide.size_bytes) != before:
            self.register.touched.add(slide)

    def _take_label(self, entry: Entry, slide: RegisteredSlide) -> None:
        if entry.label is None:
            if self._cohort.columns & LABEL_COLUMNS:
                self.register.change(slide, "label", None)
            return
        text = entry.label.gleason or self._scheme.classes[entry.label.index]
        if text == (imported := slide.answers.get(FIRST_KEY)):
            return
        # A grade group alone does not replace a score that says the same and more.
        earlier = imported and self._scheme.parse(imported)
        if entry.label.gleason or not earlier or earlier.index != entry.label.index:
            self.register.change(slide, "label", text)

    def _take_answers(self, entry: Entry, slide: RegisteredSlide) -> None:
        for key, cell in entry.answers:
            answer = None
            try:
                answer = read_answer(self.register.meanings[key], cell)
            except PathalError as error:
                self.problems.append(entry.problem(f"{error} '{key}' is left unanswered."))
            self.register.change(slide, "answer", answer, key)

    def _keep_columns(self) -> list[str]:
        """Returns those that are new to the project, whose cells are not listed as changes."""
        kept, added = self.register.kept, []
        for heading in self._cohort.other_headings:
            cells = [(slide, entry.kept.get(heading)) for entry, slide in self.listed]
            if known := kept.known_as(heading):
                for slide, value in cells:
                    self.register.change(slide, "column", value, known)
            elif any(value for _, value in cells):
                added.append(heading)
                for slide, value in cells:
                    kept.put(slide.id, heading, value)
        # Nor these, or the report would keep what was to be forgotten.
        if dropped := list(filter(None, map(kept.known_as, self._cohort.ignored_headings))):
            kept.drop([slide.id for _, slide in self.listed], dropped)
            self._notes.append(f"No longer kept for these slides: {', '.join(dropped)}.")
        return added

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
    return (slide.peoples_label if by_people else slide.answers.get(FIRST_KEY)) is not None
