"""Grade slides with a round's model, but none that the project keeps sealed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from sqlalchemy import exists, select
from sqlalchemy.orm import contains_eager

from pathal.cohorts import Entry
from pathal.database import Session
from pathal.jobs import service as jobs
from pathal.jobs.attempt import Attempt
from pathal.jobs.models import Job, JobKind, JobState
from pathal.predictions.schemas import PredictedSlide, PredictionRequest, storable
from pathal.projects.models import Project
from pathal.rounds.evidence_file import MODEL_FILE, round_file
from pathal.rounds.service import trained_round
from pathal.slides.folders import allowed_folders, is_within
from pathal.slides.models import Override, Patient, Slide, Split
from pathal.studies.sealed_set import sealed_set
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.patches.duplicates import group_duplicates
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
    model_file = round_file(settings, round_, MODEL_FILE)
    store = FeatureStore(settings.features_folder)
    predictor = Predictor(model_file, request, store, attempt.progress)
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
    marks = {
        mark
        for slide in sealed
        for mark in (
            slide.location,
            slide.feature_key,
            predictor.features_of(slide.file).feature_key,
            slide.patient.identifier and slide.patient.identifier.casefold(),
        )
        if mark
    }
    images = [(slide.fingerprint or "", slide.content_hash or "") for slide in sealed]
    return Rules(requests, partial(_withhold, marks, images))


def _withhold(
    marks: set[Path | str], images: Sequence[tuple[str, str]], candidates: list[Candidate]
) -> list[Candidate]:
    """A sealed slide is known by its path, patient or features, and by its look if it is a copy."""
    seen = {at: each.facts for at, each in enumerate(candidates) if each.facts}
    both = [*((facts.fingerprint, facts.content_hash) for facts in seen.values()), *images]
    groups = group_duplicates([look for look, _ in both], [content for _, content in both])
    alike = {index for group in groups if max(group) >= len(seen) for index in group}
    copies = {at for index, at in enumerate(seen) if index in alike}
    return [
        replace(each, problem=SEALED)
        if at in copies
        or marks & {each.entry.path, each.feature_key, (each.entry.patient or "").casefold()}
        else each
        for at, each in enumerate(candidates)
    ]
