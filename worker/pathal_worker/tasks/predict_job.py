"""Grade slides with a round's model, but none of a patient who has been erased."""

from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import select

from pathal.platform.jobs.attempt import Attempt
from pathal.platform.models.jobs import Job
from pathal.sources.identity import SlideFile
from pathal.sources.manifests import Cohort, Entry
from pathal.study.cohort.corrections import painted_images
from pathal.study.cohort.erased import Erasures
from pathal.study.cohort.folders import OUTSIDE, allowed_folders, is_within
from pathal.study.models.predictions import Prediction
from pathal.study.models.slides import Override, Slide
from pathal.study.predictions.schemas import PredictedSlide, PredictionRequest, storable
from pathal.study.removal import Leftovers, delete_leftovers
from pathal.study.rounds.model_file import model_file
from pathal.study.rounds.service import trained_round
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.predicting import Graded, Predictor
from pathal_worker.tasks.encode_job import request_for
from pathal_worker.tasks.giving_way import giving_way


def run(attempt: Attempt) -> None:
    settings = attempt.database.settings
    with attempt.reading() as (session, job):
        request = PredictionRequest.model_validate(job.payload)
        round_ = trained_round(session, job.project, request.round)
        allowed = allowed_folders(settings, job.project) if job.user else None
        gate = _Gate(Erasures(session, job.project), None if request.features else allowed)
        done = set(session.scalars(select(Prediction.file).where(Prediction.job_id == job.id)))
        # A slide of the project is read with its stated scale and override, as rounds read it.
        adjusted = Slide.stated_mpp.is_not(None) | (Slide.override == Override.USE)
        slides = session.scalars(select(Slide).where(Slide.project == job.project, adjusted))
        requests = {slide.location: request_for(slide) for slide in slides}
        painted = painted_images(session, job.project)
    store = FeatureStore(settings.features_folder)
    predictor = Predictor(
        model_file(settings, round_), request, store, giving_way(attempt), gate.admit
    )

    entries = [entry for entry in predictor.cohort.entries if storable(entry.file) not in done]
    for chunk in predictor.grade(entries, requests, painted):
        with attempt.writing() as (session, job):
            session.add_all(_stored(job, chunk))
    with attempt.publishing() as (session, job):
        session.add_all(_row(job, fault) for fault in predictor.faults)
        job.result = predictor.context.model_dump()
        if uploads := [
            each for each in gate.erased if each.is_relative_to(settings.uploads_folder)
        ]:
            theirs = Leftovers(uploads=list(map(str, uploads)))
            delete_leftovers(session, job.user, job.project, theirs)


class _Gate:
    """Without `allowed` folders, files may lie anywhere."""

    def __init__(self, erasures: Erasures, allowed: list[Path] | None) -> None:
        self._erasures, self._allowed = erasures, allowed
        self.erased: list[Path] = []

    def admit(self, folder: Path, cohort: Cohort) -> Cohort:
        inside, problems = [], list(cohort.problems)
        for entry in cohort.entries:
            if self._allowed is None or is_within(entry.path, self._allowed):
                inside.append(entry)
            else:
                problems.append(entry.problem(OUTSIDE))
        theirs = [entry for entry in inside if self._erasures and self._is_erased(folder, entry)]
        self.erased = [entry.path for entry in theirs]
        return self._erasures.without(folder, Cohort(None, inside, problems, cohort.notes), theirs)

    def _is_erased(self, folder: Path, entry: Entry) -> bool:
        if entry.path.exists():
            return self._erasures.has_file(SlideFile(entry.path), entry.patient)
        return self._erasures.has_name(folder, entry.file, entry.patient)


def _stored(job: Job, chunk: Iterable[Graded]) -> Iterable[Prediction]:
    for candidate, answer in chunk:
        row = _row(job, answer)
        row.path, row.feature_key = storable(str(candidate.entry.path)), candidate.feature_key
        if facts := candidate.facts:
            row.content_hash, row.fingerprint = facts.content_hash, facts.fingerprint
        yield row


def _row(job: Job, answer: PredictedSlide) -> Prediction:
    return Prediction(job_id=job.id, **dict(answer))
