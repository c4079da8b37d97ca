from collections import Counter

from sqlalchemy import func, select

from pathal.core.errors import ConflictError, NotFoundError
from pathal.platform import audit_log
from pathal.platform.database import Session, in_parts
from pathal.platform.jobs import service as jobs
from pathal.platform.jobs.schemas import JobRow
from pathal.platform.listing import matching
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import Job, JobKind, JobState
from pathal.platform.models.projects import Project
from pathal.study.cohort.folders import require_allowed
from pathal.study.models.predictions import Prediction
from pathal.study.predictions.schemas import (
    PredictedSlide,
    PredictionContext,
    PredictionRequest,
    PredictionResult,
    PredictionSummary,
    PredictionView,
    Tally,
    require_fitting_input,
)
from pathal.study.predictions.seal import SEALED, withheld
from pathal.study.rounds.model_file import model_file
from pathal.study.rounds.service import trained_round


def start_prediction(
    session: Session, actor: User | None, project: Project, request: PredictionRequest
) -> Job:
    """An admin is kept to the allowed folders. The command line, which has no actor, is not."""
    if actor is not None:
        for name in filter(None, (request.folder and ".", request.manifest, request.features)):
            require_allowed(session.settings, project, request.locate(name))
    round_ = trained_round(session, project, request.round)
    model_file(session.settings, round_)  # Refuses now, and not in the job.
    require_fitting_input(round_.encoding, request)
    payload = request.model_dump() | {"round": round_.number}
    [job] = jobs.enqueue(session, actor, project, JobKind.PREDICT, payload)
    audit_log.record(session, actor, "predict.started", project, job.id, round=round_.number)
    return job


def predictions(
    session: Session, project: Project, job_id: int | None = None
) -> list[PredictionView]:
    """Newest first. Their rows, which may be many, stay in the database."""
    query = select(Job).where(Job.project == project, Job.kind == JobKind.PREDICT)
    found = session.scalars(query.where(*matching((Job.id, job_id))).order_by(Job.id.desc())).all()
    done = [job.id for job in found if job.state == JobState.DONE]
    labels = _count_labels(session, project, done)
    return [
        PredictionView(
            **dict(JobRow.model_validate(job)),
            round=job.payload["round"],
            source=job.payload["manifest"] or job.payload["folder"] or job.payload["features"],
            summary=PredictionSummary.of(
                PredictionContext.model_validate(job.result), labels[job.id]
            )
            if job.state == JobState.DONE
            else None,
        )
        for job in found
    ]


def _count_labels(session: Session, project: Project, job_ids: list[int]) -> dict[int, Tally]:
    labels: dict[int, Tally] = {job_id: Counter() for job_id in job_ids}
    groups = Prediction.job_id, Prediction.model_label, Prediction.unlike_training
    counts = select(*groups, func.count()).group_by(*groups)
    for job_id, label, unlike, count in session.execute(
        counts.where(Prediction.job_id.in_(job_ids))
    ):
        labels[job_id][label, unlike] = count
    for part in in_parts(list(withheld(session, project, job_ids))):
        for job_id, label, unlike, count in session.execute(counts.where(Prediction.id.in_(part))):
            labels[job_id][label, unlike] -= count
            labels[job_id][None, None] += count
    return labels


def get_prediction(session: Session, project: Project, job_id: int) -> PredictionView:
    for found in predictions(session, project, job_id):
        return found
    raise NotFoundError(f"The project has no prediction {job_id}.")


def prediction_result(session: Session, project: Project, job_id: int) -> PredictionResult:
    job = session.get(Job, job_id)
    if job is None or (job.project_id, job.kind) != (project.id, JobKind.PREDICT):
        raise NotFoundError(f"The project has no prediction {job_id}.")
    if job.state != JobState.DONE:
        raise ConflictError(f"Prediction {job_id} has no results: its state is {job.state}.")
    sealed = withheld(session, project, [job_id])
    columns = (Prediction.__table__.c[name] for name in ("id", *PredictedSlide.model_fields))
    rows = select(*columns).where(Prediction.job_id == job_id).order_by(Prediction.id)
    slides = [
        PredictedSlide(file=row.file, patient=row.patient, row=row.row, problem=SEALED)
        if row.id in sealed
        else PredictedSlide.model_validate(row)
        for row in session.execute(rows)
    ]
    return PredictionResult.of(PredictionContext.model_validate(job.result), slides)
