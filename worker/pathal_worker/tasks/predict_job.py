"""Grade slides with a round's model, but none of a patient who has been erased."""

from collections.abc import Iterable

from sqlalchemy import select, update

from pathal.platform.jobs.attempt import Attempt
from pathal.platform.models.jobs import Job
from pathal.study.erasure.service import keep_out
from pathal.study.models.predictions import Prediction
from pathal.study.predictions.admission import Admission
from pathal.study.predictions.schemas import PredictedSlide, PredictionRequest, storable
from pathal.study.rounds.model_file import model_file
from pathal.study.rounds.service import trained_round
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.predicting import Graded, Predictor
from pathal_worker.tasks.giving_way import giving_way


def run(attempt: Attempt) -> None:
    settings = attempt.database.settings
    with attempt.looking() as (session, job):
        request = PredictionRequest.model_validate(job.payload)
        round_ = trained_round(session, job.project, request.round)
        admission = Admission(session, job)
        done = set(session.scalars(select(Prediction.file).where(Prediction.job_id == job.id)))
    store = FeatureStore(settings.features_folder)
    predictor = Predictor(
        model_file(settings, round_), request, store, giving_way(attempt), admission.admit
    )

    entries = [entry for entry in predictor.cohort.entries if storable(entry.file) not in done]
    for chunk in predictor.grade(entries, admission.requests, admission.painted):
        with attempt.writing() as (session, job):
            session.add_all(_stored(job, chunk))
    with attempt.looking() as (session, job):
        rows = select(Prediction.id, Prediction.file, Prediction.feature_key)
        is_graded = Prediction.job_id == job.id, Prediction.model_label.is_not(None)
        graded = session.execute(rows.where(*is_graded)).all()
    unlike = predictor.unlike_training({row.file: row.feature_key for row in graded})
    with attempt.publishing() as (session, job):
        if unlike:
            flags = [{"id": row.id, "unlike_training": unlike.get(row.file)} for row in graded]
            session.execute(update(Prediction), flags)
        session.add_all(_row(job, fault) for fault in predictor.faults)
        job.result = predictor.context.model_dump()
        keep_out(session, job, [], admission.erased_files)


def _stored(job: Job, chunk: Iterable[Graded]) -> Iterable[Prediction]:
    for candidate, answer in chunk:
        row = _row(job, answer)
        row.path, row.feature_key = storable(str(candidate.entry.path)), candidate.feature_key
        if facts := candidate.facts:
            row.content_hash, row.fingerprint = facts.content_hash, facts.fingerprint
        yield row


def _row(job: Job, answer: PredictedSlide) -> Prediction:
    return Prediction(job_id=job.id, **dict(answer))
