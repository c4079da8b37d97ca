from sqlalchemy import func, select

from pathal.accounts.models import User
from pathal.audit import service as audit
from pathal.database import Session
from pathal.encoders.spec import EncodingSpec
from pathal.errors import ConflictError, NotFoundError, PathalError
from pathal.exports.tables import matching
from pathal.jobs import service as jobs
from pathal.jobs.models import Job, JobKind, JobState
from pathal.jobs.schemas import JobRow
from pathal.predictions.schemas import PredictionRequest, PredictionResult, PredictionView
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
    source = (Job.payload[name].as_string() for name in ("manifest", "folder", "features"))
    query = (
        select(*(Job.__table__.c[name] for name in JobRow.model_fields))
        .add_columns(Job.payload["round"].label("round"), Job.result["summary"].label("summary"))
        .add_columns(func.coalesce(*source).label("source"))
        .where(Job.project == project, Job.kind == JobKind.PREDICT, *matching((Job.id, job_id)))
        .order_by(Job.id.desc())
    )
    return [PredictionView.model_validate(row) for row in session.execute(query)]


def get_prediction(session: Session, project: Project, job_id: int) -> PredictionView:
    for found in predictions(session, project, job_id):
        return found
    raise NotFoundError(f"The project has no prediction {job_id}.")


def prediction_result(session: Session, project: Project, job_id: int) -> PredictionResult:
    state = get_prediction(session, project, job_id).state
    if state != JobState.DONE:
        raise ConflictError(f"Prediction {job_id} has no results: its state is {state}.")
    return PredictionResult.model_validate(session.get_one(Job, job_id).result)
