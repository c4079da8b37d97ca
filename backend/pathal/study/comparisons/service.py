from sqlalchemy import select

from pathal.core.encoders.choosing import choose_encoding
from pathal.core.errors import ConflictError, NotFoundError, PathalError
from pathal.core.round_settings import RoundSettings
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.listing import matching
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import Job, JobKind
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.comparisons.schemas import ComparisonRequest, ComparisonView
from pathal.study.questions.asked import question_with_classes
from pathal.study.rounds.service import require_features


def start_comparison(
    session: Session, actor: User | None, project: Project, request: ComparisonRequest
) -> Job:
    """A request that repeats the unfinished one, as a double click does, is that one."""
    lock(session, project)
    chosen = dict.fromkeys(choose_encoding(each, project.encoding) for each in request.encoders)
    others = [each for each in chosen if each != project.encoding]
    if not others:
        raise PathalError("The project uses that encoder already. Choose another model or scale.")
    question = question_with_classes(project, request.question)
    require_features(session, project, RoundSettings())
    payload = request.model_copy(update={"encoders": others, "question": question.key}).model_dump()
    for job in jobs.unfinished(session, project, JobKind.COMPARE):
        if job.payload == payload:
            return job
        raise ConflictError(
            "A comparison is under way. Wait for it, or cancel it.",
            hint="See `pathal status` and `pathal cancel`.",
        )
    [job] = jobs.enqueue(session, actor, project, JobKind.COMPARE, payload)
    names = [each.encoder for each in others]
    audit_log.record(session, actor, "compare.started", project, job.id, encoders=names)
    return job


def comparisons(
    session: Session, project: Project, job_id: int | None = None
) -> list[ComparisonView]:
    """Newest first."""
    query = select(Job).where(Job.project == project, Job.kind == JobKind.COMPARE)
    found = session.scalars(query.where(*matching((Job.id, job_id))).order_by(Job.id.desc()))
    return [ComparisonView.model_validate(job) for job in found]


def get_comparison(session: Session, project: Project, job_id: int) -> ComparisonView:
    for found in comparisons(session, project, job_id):
        return found
    raise NotFoundError(f"The project has no comparison {job_id}.")
