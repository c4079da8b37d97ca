from sqlalchemy import Select, exists, func, select

from pathal.accounts.models import User
from pathal.audit import service as audit
from pathal.database import Session
from pathal.errors import ConflictError, NotFoundError
from pathal.grading.models import Purpose, QueueEntry
from pathal.grading.queue import open_entries
from pathal.jobs import service as jobs
from pathal.jobs.models import JobKind
from pathal.projects.models import Project
from pathal.projects.service import lock
from pathal.rounds.models import Round
from pathal.rounds.settings import RoundSettings
from pathal.slides.encoding import require_no_round
from pathal.slides.models import Slide, SlideState


def newest_first(project: Project) -> Select[Round]:
    return select(Round).where(Round.project == project).order_by(Round.number.desc())


def get_round(session: Session, project: Project, number: int) -> Round:
    round_ = session.scalar(newest_first(project).where(Round.number == number))
    if round_ is None:
        raise NotFoundError(f"The project has no round {number}.")
    return round_


def last_trained_round(session: Session, project: Project) -> Round | None:
    return session.scalar(newest_first(project).where(Round.folder.is_not(None)).limit(1))


def trained_round(session: Session, project: Project, number: int | None) -> Round:
    """The round with this number, or else the last one that has a model."""
    round_ = get_round(session, project, number) if number else last_trained_round(session, project)
    if round_ is None:
        raise ConflictError("No round has trained a model yet. Grade the queue, then launch one.")
    if round_.folder is None:
        raise ConflictError(f"Round {round_.number} has no model.")
    return round_


def launch(
    session: Session, actor: User | None, project: Project, settings: RoundSettings
) -> Round:
    lock(session, project)
    require_no_round(session, project)
    require_features(session, project, settings)
    last = session.scalar(newest_first(project).limit(1))
    [job] = jobs.enqueue(session, actor, project, JobKind.ROUND, {})
    round_ = Round(
        project=project, job=job, number=last.number + 1 if last else 1, settings=settings
    )
    session.add(round_)
    audit.record(session, actor, "round.launched", project, job.id, number=round_.number)
    return round_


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
    jobs.retry(session, actor, round_.job)


def launch_if_queue_is_finished(session: Session, project: Project, entry: QueueEntry) -> None:
    """Called when an entry may have closed. Only those that rounds have queued count."""
    if not project.options.launch_next_round or entry.round_id is None:
        return
    waiting = open_entries(project, Purpose.GRADING).where(QueueEntry.round_id.is_not(None))
    if entry.purpose != Purpose.GRADING or session.scalar(select(exists(waiting))):
        return
    # Not an audit's settings, with which nothing would be queued again.
    rounds = session.scalars(newest_first(project)).all()
    settings = next(each.settings for each in rounds if each.settings.informative)
    try:
        launch(session, None, project, settings)
    except ConflictError as error:  # The reader's answer must be kept all the same.
        audit.record(session, None, "round.not-launched", project, cause=str(error))
