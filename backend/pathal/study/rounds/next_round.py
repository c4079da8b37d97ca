"""Starting the next round when the last one's queue is finished, if the project asks for that."""

from sqlalchemy import exists, select

from pathal.core.errors import PathalError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.study.labelling.queue import open_entries
from pathal.study.models.labelling import EntryState, Purpose, QueueEntry
from pathal.study.models.rounds import Round
from pathal.study.rounds.service import launch, newest_first


def launch_if_queue_is_finished(session: Session, project: Project, entry: QueueEntry) -> None:
    """Only the entries that rounds have queued count."""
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
    except PathalError as error:  # The reader's answer must be kept all the same.
        audit_log.record(session, None, "round.not-launched", project, cause=str(error))


def launch_if_read_already(session: Session, round_: Round) -> None:
    """When a round ends. Quick readers may have finished its queue while it was still running."""
    answered = select(QueueEntry).filter_by(
        project_id=round_.project_id, round_id=round_.id, state=EntryState.DONE
    )
    if entry := session.scalar(answered.limit(1)):
        launch_if_queue_is_finished(session, round_.project, entry)
