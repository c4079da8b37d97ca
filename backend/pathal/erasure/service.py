import json
from collections.abc import Sequence

from pydantic import BaseModel
from sqlalchemy import delete, select

from pathal.accounts.models import User
from pathal.audit import service as audit
from pathal.database import Session
from pathal.erasure.models import Erased, digest_of
from pathal.errors import ConflictError, NotFoundError
from pathal.grading.models import Assignment, Exposure, QueueEntry, Reading
from pathal.jobs import service as jobs
from pathal.jobs.models import UNFINISHED, Job, JobKind
from pathal.projects.models import Project
from pathal.projects.service import lock
from pathal.review.models import Review
from pathal.rounds.model_file import withdraw_models
from pathal.rounds.models import PoolEntry, PseudoLabel, RoundSlide
from pathal.slides.models import DUPLICATE, Patient, Slide
from pathal.studies.models import SpotCheckSlide, StudySlide

# Each comes before the tables that it points to.
_ABOUT_SLIDES = (
    Review,
    Reading,
    Assignment,
    QueueEntry,
    Exposure,
    PseudoLabel,
    PoolEntry,
    RoundSlide,
)


class Leftovers(BaseModel):
    """What the erased rows leave in the data folder, for a worker to remove."""

    feature_keys: set[str]
    content_hashes: set[str]
    rows_by_round: dict[int, list[int]]
    uploads: list[str]


def find_patient(session: Session, project: Project, name: str) -> int:
    """By identifier or, for a slide that has no patient, by file name."""
    known = select(Patient.id, Patient.identifier, Slide.file).join_from(Slide, Patient)
    for patient_id, identifier, file in session.execute(known.where(Slide.project == project)):
        if (identifier or file).casefold() == name.strip().casefold():
            return patient_id
    raise NotFoundError(f"The project has no patient '{name}'.")


def erase_patient(session: Session, actor: User | None, project: Project, patient_id: int) -> Job:
    """The rows go at once. The job that is returned removes the files."""
    lock(session, project)
    patient = session.get(Patient, patient_id)
    if patient is None or patient.project_id != project.id:
        raise NotFoundError("The project has no such patient.")
    busy = select(Job.kind).where(Job.project == project, Job.state.in_(UNFINISHED))
    if kind := session.scalar(busy.where(Job.kind != JobKind.ERASE).limit(1)):
        raise ConflictError(
            f"A job ({kind}) may be writing about this patient. Wait for it, or cancel it."
        )
    slides = session.scalars(select(Slide).where(Slide.patient == patient)).all()
    leftovers = _leftovers(session, slides)
    names = [patient.identifier, *(slide.file for slide in slides)]
    _forget_reports(session, project, [name for name in names if name])
    for name in filter(None, [patient.identifier, *(slide.path for slide in slides)]):
        session.merge(Erased(project_id=project.id, digest=digest_of(name)))

    ids = [slide.id for slide in slides]
    withdraw_models(session, ids)
    entries = select(QueueEntry.id).where(QueueEntry.slide_id.in_(ids))
    for sampled in (StudySlide, SpotCheckSlide):
        session.execute(delete(sampled).where(sampled.entry_id.in_(entries)))
    for table in _ABOUT_SLIDES:
        session.execute(delete(table).where(table.slide_id.in_(ids)))
    for copy in session.scalars(select(Slide).where(Slide.duplicate_of_id.in_(ids))).all():
        copy.duplicate_of_id = None
        copy.findings = [finding for finding in copy.findings if finding.code != DUPLICATE]
    session.execute(delete(Slide).where(Slide.id.in_(ids)))
    session.execute(delete(Patient).where(Patient.id == patient_id))
    audit.record(session, actor, "patient.erased", project, patient_id, slides=len(ids))
    return jobs.enqueue(session, actor, project, JobKind.ERASE, leftovers.model_dump(mode="json"))[
        0
    ]


def _leftovers(session: Session, slides: Sequence[Slide]) -> Leftovers:
    rows_by_round: dict[int, list[int]] = {}
    results = select(RoundSlide.round_id, RoundSlide.row).where(
        RoundSlide.slide_id.in_([slide.id for slide in slides])
    )
    for round_id, row in session.execute(results):
        rows_by_round.setdefault(round_id, []).append(row)
    uploads = session.settings.uploads_folder
    return Leftovers(
        feature_keys={key for slide in slides for key in slide.stored_keys},
        content_hashes={slide.content_hash for slide in slides if slide.content_hash},
        rows_by_round=rows_by_round,
        uploads=[slide.path for slide in slides if slide.location.is_relative_to(uploads)],
    )


def _forget_reports(session: Session, project: Project, names: Sequence[str]) -> None:
    """Reports of imports and predictions quote names. Both can be made again."""
    quoted = [json.dumps(name)[1:-1].casefold() for name in names]

    def mentions(*values: object) -> bool:
        text = json.dumps(values).casefold()
        return any(name in text for name in quoted)

    for job in session.scalars(select(Job).where(Job.project == project)).all():
        if job.kind in (JobKind.IMPORT, JobKind.PREDICT) and mentions(job.payload, job.result):
            session.delete(job)
        elif job.error and mentions(job.error):
            job.error = "The cause named a patient who has been erased."
