from sqlalchemy import Select, func, select

from pathal.core.errors import ConflictError, NotFoundError
from pathal.core.round_settings import RoundSettings
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.accounts import User
from pathal.platform.models.jobs import JobKind
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock
from pathal.study.cohort.encoding import require_no_round
from pathal.study.models.questions import Question
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Slide, SlideState
from pathal.study.questions.asked import (
    first_question,
    get_question,
    question_with_classes,
)


def newest_first(project: Project) -> Select[Round]:
    return select(Round).where(Round.project == project).order_by(Round.number.desc())


def get_round(session: Session, project: Project, number: int) -> Round:
    round_ = session.scalar(newest_first(project).where(Round.number == number))
    if round_ is None:
        raise NotFoundError(f"The project has no round {number}.")
    return round_


def last_trained_round(
    session: Session, project: Project, question: Question | None = None
) -> Round | None:
    """Of this question. Without one, of the first question or, failing that, of any."""
    trained = newest_first(project).where(Round.folder.is_not(None)).limit(1)
    own = session.scalar(trained.where(Round.question == (question or first_question(project))))
    return own if own or question else session.scalar(trained)


def trained_round(session: Session, project: Project, number: int | None) -> Round:
    """The round with this number, or else the last one that has a model."""
    round_ = get_round(session, project, number) if number else last_trained_round(session, project)
    if round_ is None:
        raise ConflictError("No round has trained a model yet. Grade the queue, then launch one.")
    if round_.folder is None:
        raise ConflictError(f"Round {round_.number} has no model.")
    return round_


def comparable_rounds(session: Session, project: Project, like: Round | None = None) -> list[Round]:
    """The finished rounds with the same question and classes as one, or the last. Oldest first."""
    done = session.scalars(newest_first(project).where(Round.metrics.is_not(None))).all()
    return [each for each in reversed(done) if each.class_ids == (like or done[0]).class_ids]


def require_todays_classes(round_: Round) -> Round:
    """For whatever compares a model's grades with new readings."""
    if not round_.has_todays_classes:
        raise ConflictError(
            f"The classes have changed since round {round_.number}. Launch a new one first."
        )
    return round_


def launch(
    session: Session, actor: User | None, project: Project, settings: RoundSettings
) -> Round:
    lock(session, project)
    require_no_round(session, project)
    require_features(session, project, settings)
    question = question_with_classes(project, settings.question)
    last = session.scalar(newest_first(project).limit(1))
    [job] = jobs.enqueue(
        session, actor, project, JobKind.ROUND, {}, needs_gpu=_needs_gpu(session, settings)
    )
    round_ = Round(
        project=project,
        job=job,
        number=last.number + 1 if last else 1,
        settings=settings,
        question=question,
        scheme=question.scheme,
        class_ids=question.class_ids,
    )
    session.add(round_)
    audit_log.record(session, actor, "round.launched", project, job.id, number=round_.number)
    return round_


def _needs_gpu(session: Session, settings: RoundSettings) -> bool:
    """Decided once, so that a CPU does not take the round while the GPU's worker restarts."""
    return settings.engine == "finetune" and any(
        each.on_gpu for each in jobs.workers_alive(session)
    )


def require_features(session: Session, project: Project, settings: RoundSettings) -> None:
    counts = select(func.count(), func.count().filter(Slide.stale)).where(
        Slide.project == project, Slide.state == SlideState.READY
    )
    ready, stale = session.execute(counts).one()
    if not ready:
        raise ConflictError("No slide is ready. Import some, and wait until they are encoded.")
    if stale:
        raise ConflictError(
            f"{stale:,} of the slides are waiting to be encoded again. If no job is at it, "
            "see why the last one failed, and save the project's encoder again."
        )
    if settings.engine == "finetune" and project.encoding is None:
        raise ConflictError("The finetune engine needs patches, and imported features have none.")


def retry(session: Session, actor: User | None, round_: Round) -> None:
    lock(session, round_.project)
    require_no_round(session, round_.project)
    if session.scalar(newest_first(round_.project).limit(1)) is not round_:
        raise ConflictError("Only the last round can be tried again. Launch a new one.")
    get_question(round_.project, round_.question.key)  # Which may have been retired.
    round_.job.needs_gpu = _needs_gpu(session, round_.settings)
    jobs.retry(session, actor, round_.job)
