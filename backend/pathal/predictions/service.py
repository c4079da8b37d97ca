from collections import Counter

from sqlalchemy import func, select

from pathal.accounts.models import User
from pathal.audit import service as audit
from pathal.database import Session, in_parts
from pathal.encoders.spec import EncodingSpec
from pathal.errors import ConflictError, NotFoundError, PathalError
from pathal.exports.tables import matching
from pathal.jobs import service as jobs
from pathal.jobs.models import Job, JobKind, JobState
from pathal.jobs.schemas import JobRow
from pathal.predictions.models import Prediction
from pathal.predictions.schemas import (
    PredictedSlide,
    PredictionContext,
    PredictionRequest,
    PredictionResult,
    PredictionSummary,
    PredictionView,
)
from pathal.predictions.seal import SEALED, withheld
from pathal.projects.models import Project
from pathal.rounds.model_file import model_file
from pathal.rounds.service import trained_round
from pathal.slides.folders import require_allowed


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
    audit.record(session, actor, "predict.started", project, job.id, round=round_.number)
    return job


def require_fitting_input(trained_on: EncodingSpec | None, request: PredictionRequest) -> None:
    if trained_on is None and not request.features:
        raise PathalError(
            "This model was trained on the lab's own features. Give the new slides' features, "
            "extracted in the same way."
        )
    if trained_on is not None and request.features:
        raise PathalError(
            f"This model encodes slides itself, with {trained_on.encoder}. Leave the features out."
        )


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


def _count_labels(
    session: Session, project: Project, job_ids: list[int]
) -> dict[int, Counter[str | None]]:
    labels: dict[int, Counter[str | None]] = {job_id: Counter() for job_id in job_ids}
    groups = Prediction.job_id, Prediction.model_label
    counts = select(*groups, func.count()).group_by(*groups)
    for job_id, label, count in session.execute(counts.where(Prediction.job_id.in_(job_ids))):
        labels[job_id][label] = count
    for part in in_parts(list(withheld(session, project, job_ids))):
        for job_id, label, count in session.execute(counts.where(Prediction.id.in_(part))):
            labels[job_id][label] -= count
            labels[job_id][None] += count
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
