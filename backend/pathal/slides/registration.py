"""Bringing a cohort's slides, patients and labels into a project. Safe to repeat."""

from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID, uuid4

from sqlalchemy import delete, exists, select

from pathal.cohorts import Cohort, Entry, Problem, read_cohort
from pathal.database import Session
from pathal.erasure.models import Erased, digest_of
from pathal.errors import PathalError
from pathal.grading import current_label
from pathal.grading.models import Outcome, Purpose, Reading
from pathal.imaging.formats import content_hash, file_signature
from pathal.projects.models import Project
from pathal.slides.folders import is_within
from pathal.slides.models import Patient, Slide, SlideState, Split
from pathal.slides.schemas import ImportRequest


@dataclass(frozen=True)
class Survey:
    """All that needs the disk, gathered before the project is locked."""

    entries: list[Entry]
    problems: list[Problem]
    notes: list[str]
    signatures: dict[Path, str]
    moved: dict[Path, UUID]


def survey(
    session: Session, project: Project, request: ImportRequest, allowed: list[Path] | None
) -> Survey:
    """Without `allowed` folders, files may lie anywhere."""
    folder = Path(request.folder)
    known = session.execute(
        select(Slide.id, Slide.file, Slide.path, Slide.content_hash).where(Slide.project == project)
    ).all()
    lost = {slide.file: slide for slide in known if not Path(slide.path).exists()}
    if request.relink:
        cohort = Cohort(None, [Entry((folder / file).resolve(), file) for file in lost], [])
    else:
        manifest = folder / request.manifest if request.manifest else None
        cohort = read_cohort(folder, manifest, project.scheme, request.options)
        if not cohort.entries and not cohort.problems:
            raise PathalError(f"There are no slides or images in {folder}.")
    erased = set(session.scalars(select(Erased.digest).where(Erased.project_id == project.id)))
    found = Survey([], list(cohort.problems), cohort.notes, {}, {})
    for entry in cohort.entries:
        fault = None
        earlier = lost.get(entry.file)
        if erased and erased & {digest_of(entry.path), digest_of(entry.patient or "")}:
            # By its row alone, or the report would store the name again.
            found.problems.append(Problem("An erased patient's slide is left out.", row=entry.row))
            continue
        if allowed is not None and not is_within(entry.path, allowed):
            fault = "This leads outside the folders that imports may use."
        elif entry.path in found.signatures:
            fault = "This is a link to a file that is already listed. It is used once."
        elif earlier and _has_content(entry.path, earlier.content_hash):
            found.moved[entry.path] = earlier.id
        elif request.relink:
            fault = "The folder has no file with this name and the same content."
        if fault:
            found.problems.append(Problem(fault, entry.file, entry.row))
        else:
            found.entries.append(entry)
            found.signatures[entry.path] = file_signature(entry.path)
    return found


def _has_content(path: Path, expected_hash: str | None) -> bool:
    """A name alone must not hand one slide's labels to another."""
    try:
        return path.exists() and expected_hash in (None, content_hash(path))
    except OSError:
        return False


@dataclass
class Registration:
    slides: list[Slide] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    new: int = 0


def register(session: Session, project: Project, found: Survey) -> Registration:
    """The caller holds the project's lock."""
    register = _Register(session, project)
    with session.no_autoflush:
        for entry in found.entries:
            register.add(entry, found.signatures[entry.path], found.moved.get(entry.path))
    session.flush()
    register.store_labels()
    # A corrected manifest can take a patient's last slide. The identifier must not stay behind.
    has_slides = exists().where(Slide.patient_id == Patient.id)
    session.execute(delete(Patient).where(Patient.project_id == project.id, ~has_slides))
    return register.result


class _Register:
    def __init__(self, session: Session, project: Project) -> None:
        self.session = session
        self.project = project
        self.result = Registration()
        self._all_patients = session.scalars(
            select(Patient).where(Patient.project_id == project.id)
        ).all()
        self._patients = {
            patient.identifier.casefold(): patient
            for patient in self._all_patients
            if patient.identifier
        }
        slides = session.scalars(select(Slide).where(Slide.project == project))
        self._slides = {slide.path: slide for slide in slides}
        self._names = {slide.file for slide in self._slides.values()}
        self._labelled: list[tuple[Slide, Entry, bool]] = []

    def add(self, entry: Entry, signature: str, moved_id: UUID | None) -> None:
        slide = self._slides.get(str(entry.path))
        if slide is None and moved_id:
            slide = self.session.get_one(Slide, moved_id)
            slide.path, slide.signature = str(entry.path), signature
        is_new = slide is None
        if slide is None:
            slide = self._create(entry)
        else:
            self._update(slide, entry, signature)
        slide.site = entry.site or slide.site
        slide.scanner = entry.scanner or slide.scanner
        self._settle_split(slide.patient, entry)
        if entry.label:
            self._labelled.append((slide, entry, is_new))
        self.result.slides.append(slide)

    def store_labels(self) -> None:
        imported = select(Reading).where(
            Reading.project_id == self.project.id, Reading.user_id.is_(None), Reading.stands()
        )
        earlier_by_slide = {each.slide_id: each for each in self.session.scalars(imported)}
        relabelled = []
        for slide, entry, is_new in self._labelled:
            assert entry.label is not None
            label, gleason = self.project.scheme.classes[entry.label.index], entry.label.gleason
            earlier = earlier_by_slide.get(slide.id)
            # A grade group alone does not replace a score that says the same and more.
            if earlier and earlier.label == label and gleason in (None, earlier.gleason):
                continue
            reading = Reading(
                project_id=self.project.id,
                slide_id=slide.id,
                supersedes_id=earlier.id if earlier else None,
                purpose=Purpose.GRADING,
                outcome=Outcome.GRADED,
                label=label,
                gleason=gleason,
                blind=False,
            )
            self.session.add(reading)
            if is_new:
                current_label.store(slide, current_label.derive([reading], None))
            else:
                relabelled.append(slide)
        for slide in relabelled:
            current_label.refresh(self.session, slide)

    def _create(self, entry: Entry) -> Slide:
        slide = Slide(
            id=uuid4(),
            project_id=self.project.id,
            patient=self._patient(entry.patient),
            path=str(entry.path),
            # Two folders may each hold a slide-1.svs, and exports must tell them apart.
            file=str(entry.path) if entry.file in self._names else entry.file,
            stated_mpp=entry.mpp,
        )
        self.session.add(slide)
        self.result.new += 1
        return slide

    def _update(self, slide: Slide, entry: Entry, signature: str) -> None:
        scale_changed = entry.mpp is not None and entry.mpp != slide.stated_mpp
        if scale_changed or signature != slide.signature or slide.state == SlideState.UNUSABLE:
            slide.stale = True
        slide.stated_mpp = entry.mpp or slide.stated_mpp
        if entry.patient is None or (patient := self._patient(entry.patient)) is slide.patient:
            return
        if None in (patient.split, slide.patient.split) or patient.split == slide.patient.split:
            patient.split = patient.split or slide.patient.split
            slide.patient = patient
            return
        # Using it on either side would put this patient on both.
        slide.state, slide.stale = SlideState.UNUSABLE, False
        slide.problem = (
            f"The slide is in the {slide.patient.split} set, but the manifest gives it a patient "
            f"of the {patient.split} set, so it is left out. If the manifest is wrong, correct it "
            "and import again."
        )

    def _patient(self, identifier: str | None) -> Patient:
        patient = self._patients.get(identifier.casefold()) if identifier else None
        if patient is None:
            patient = Patient(project_id=self.project.id, identifier=identifier)
            if identifier:
                self._patients[identifier.casefold()] = patient
        return patient

    def _settle_split(self, patient: Patient, entry: Entry) -> None:
        if patient.split is None and entry.split:
            patient.split = Split(entry.split)
        elif entry.split and patient.split != entry.split:
            message = (
                f"The patient is in the {patient.split} set for good, so the slide stays there "
                f"and does not go to the {entry.split} set."
            )
            self.result.problems.append(Problem(message, entry.file, entry.row))
