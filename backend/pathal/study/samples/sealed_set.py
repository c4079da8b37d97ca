"""A second held-out set. No round predicts it, and it is scored once."""

from sqlalchemy import func, select

from pathal.core.errors import ConflictError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import UNFINISHED, Job, JobKind
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.models.labels import (
    LABEL_STATE,
    LabelState,
    SlideLabel,
)
from pathal.study.models.questions import Question
from pathal.study.models.samples import SealedScore
from pathal.study.models.slides import Patient, Slide, SlideState, Split
from pathal.study.questions.asked import (
    first_question,
)
from pathal.study.rounds.model_file import model_file
from pathal.study.rounds.service import (
    get_round,
    last_trained_round,
    require_todays_classes,
    trained_round,
)
from pathal.study.samples.schemas import SealedSet


def sealed_set(session: Session, project: Project, question: Question | None = None) -> SealedSet:
    """Without a question, `unanswered` is about that of the last model."""
    score = session.get(SealedScore, project.id)
    last = score.round if score and score.result else last_trained_round(session, project)
    question = question or (last.question if last else first_question(project))
    unanswered = LABEL_STATE.in_((LabelState.UNLABELLED, LabelState.DISPUTED))
    slides, waiting = session.execute(
        select(func.count(), func.count().filter(unanswered, Slide.state != SlideState.UNUSABLE))
        .join_from(Slide, Patient)
        .outerjoin(SlideLabel, SlideLabel.of(question))
        .where(Slide.project == project, Patient.split == Split.SEALED, ~Slide.companion)
    ).one()
    return SealedSet(
        slides=slides,
        unanswered=waiting,
        round=score.round.number if score else None,
        job=score.job if score else None,
        result=score.result if score else None,
    )


def start_scoring(session: Session, actor: User | None, project: Project, round_number: int) -> Job:
    lock(session, project)
    status = sealed_set(session, project)
    # A scoring that failed or was cancelled showed nothing, so it uses nothing up.
    if status.result or (status.job and status.job.state in UNFINISHED):
        raise ConflictError(
            f"The sealed set is scored once, and round {status.round} had its turn."
        )
    if not status.slides:
        raise ConflictError(
            "The project has no sealed set. Give it a share in the settings before the first "
            "round, or before importing more patients."
        )
    round_ = get_round(session, project, round_number)
    if unanswered := sealed_set(session, project, round_.question).unanswered:
        raise ConflictError(f"{unanswered:,} sealed slides are still unread or disputed.")
    require_todays_classes(trained_round(session, project, round_number))
    model_file(session.settings, round_)  # Refuses now, and not in the job.
    [job] = jobs.enqueue(session, actor, project, JobKind.SEALED_SCORE, {})
    session.merge(SealedScore(project_id=project.id, round_id=round_.id, job_id=job.id))
    audit_log.record(session, actor, "sealed-set.opened", project, job.id, round=round_.number)
    session.flush()
    session.expire_all()
    return job
