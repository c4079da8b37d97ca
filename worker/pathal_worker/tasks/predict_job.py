"""Grade slides with a round's model, but none that the project keeps sealed."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import exists, select
from sqlalchemy.orm import contains_eager

from pathal.cohorts import Entry
from pathal.database import Session
from pathal.imaging.likeness import group_duplicates
from pathal.jobs import service as jobs
from pathal.jobs.attempt import Attempt
from pathal.jobs.models import Job, JobKind, JobState
from pathal.predictions.schemas import PredictedSlide, PredictionRequest, storable
from pathal.projects.models import Project
from pathal.rounds.model_file import model_file
from pathal.rounds.service import trained_round
from pathal.slides.folders import allowed_folders, is_within
from pathal.slides.models import Override, Patient, Slide, Split
from pathal.studies.sealed_set import sealed_set
from pathal_worker.encoding.pipeline import SlideFacts
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.predicting import Candidate, Predictor, Rules
from pathal_worker.tasks.encode_job import request_for

SEALED = (
    "This slide, its image or its patient is in the project's sealed set, or the next round may "
    "put it there. Sealed slides can be graded once the set has been scored."
)
OUTSIDE = "This leads outside the folders that imports may use."
_BEHIND_ROUNDS = 5


def run(attempt: Attempt) -> None:
    settings = attempt.database.settings
    with attempt.reading() as (session, job):
        request = PredictionRequest.model_validate(job.payload)
        round_ = trained_round(session, job.project, request.round)
        allowed = allowed_folders(settings, job.project) if job.user else None
        rows = [PredictedSlide.model_validate(row) for row in (job.result or {}).get("slides", [])]
    store = FeatureStore(settings.features_folder)
    predictor = Predictor(model_file(settings, round_), request, store, attempt.progress)
    with attempt.reading() as (session, job):
        rules = _rules(session, job.project, predictor)

    done = {row.file for row in rows}
    entries: list[Entry] = []
    for entry in (entry for entry in predictor.cohort.entries if storable(entry.file) not in done):
        if allowed and not request.features and not is_within(entry.path, allowed):
            rows.append(PredictedSlide(file=entry.file, row=entry.row, problem=OUTSIDE))
        else:
            entries.append(entry)
    total = len(rows) + len(entries)
    for chunk in predictor.grade(entries, rules):
        rows += chunk
        if len(rows) < total and _let_a_round_pass(attempt, rows):
            return
    with attempt.publishing() as (session, job):
        job.result = predictor.result(rows).model_dump()


def _let_a_round_pass(attempt: Attempt, rows: Sequence[PredictedSlide]) -> bool:
    """Readers wait for a round, and a prediction may take hours. It goes on from these rows."""
    waiting = exists().where(Job.state == JobState.QUEUED, Job.kind == JobKind.ROUND)
    with attempt.database.transaction() as session:
        if not session.scalar(select(waiting)):
            return False
    with attempt.writing() as (session, job):
        job.result = {"slides": [row.model_dump() for row in rows]}
        job.priority, job.attempts = _BEHIND_ROUNDS, 0
        jobs.requeue(session, job)
    return True


def _rules(session: Session, project: Project, predictor: Predictor) -> Rules:
    """A slide of the project is read with its stated scale and override, as rounds read it."""
    slides = select(Slide).join(Patient).where(Slide.project == project)
    adjusted = slides.where(Slide.stated_mpp.is_not(None) | (Slide.override == Override.USE))
    requests = {slide.location: request_for(slide) for slide in session.scalars(adjusted)}
    secret = Patient.split == Split.SEALED
    if project.options.sealed_share:
        secret |= Patient.split.is_(None)
    sealed = session.scalars(slides.where(secret).options(contains_eager(Slide.patient))).all()
    if not sealed or sealed_set(session, project).result:
        return Rules(requests)
    return Rules(requests, _Seal(sealed, predictor).withhold)


class _Seal:
    """Knows a sealed slide by its path, patient or features, and a copy of it by its look."""

    def __init__(self, slides: Sequence[Slide], predictor: Predictor) -> None:
        self._paths = {slide.location for slide in slides}
        self._patients = {(slide.patient.identifier or "").casefold() for slide in slides} - {""}
        keys = {slide.feature_key for slide in slides}
        named_alike = {predictor.features_of(slide.file).feature_key for slide in slides}
        self._feature_keys = (keys | named_alike) - {None}
        self._fingerprints = [slide.fingerprint or "" for slide in slides]
        self._hashes = [slide.content_hash or "" for slide in slides]

    def withhold(self, candidates: list[Candidate]) -> list[Candidate]:
        copied = self._copied([each.facts for each in candidates if each.facts])
        return [
            replace(each, problem=SEALED)
            if each.entry.path in self._paths
            or (each.entry.patient or "").casefold() in self._patients
            or each.feature_key in self._feature_keys
            or (each.facts and each.facts.content_hash in copied)
            else each
            for each in candidates
        ]

    def _copied(self, images: Sequence[SlideFacts]) -> set[str]:
        """The hashes of all images that share a group with a sealed one."""
        hashes = self._hashes + [image.content_hash for image in images]
        fingerprints = self._fingerprints + [image.fingerprint for image in images]
        groups = group_duplicates(fingerprints, hashes)
        return {hashes[at] for group in groups if group[0] < len(self._hashes) for at in group}
