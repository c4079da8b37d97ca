"""A round may fill the grading queue before it is done. If it never is, that is taken back.

Jobs fail or are cancelled in many places, all below the study, so this listens to their rows.
"""

from sqlalchemy import Connection, event, inspect, select, update

from pathal.platform.models.jobs import Job, JobKind, JobState
from pathal.study.models.labelling import EntryState, QueueEntry
from pathal.study.models.rounds import Round


@event.listens_for(Job, "after_update")
def _withdraw_its_slides(_mapper: object, connection: Connection, job: Job) -> None:
    has_stopped = {JobState.FAILED, JobState.CANCELLED} & {*inspect(job).attrs.state.history.added}
    if job.kind == JobKind.ROUND and has_stopped:
        connection.execute(
            update(QueueEntry)
            .where(QueueEntry.project_id == job.project_id, QueueEntry.state == EntryState.OPEN)
            .where(QueueEntry.round_id.in_(select(Round.id).filter_by(job_id=job.id)))
            .where(~QueueEntry.is_begun())
            .values(state=EntryState.WITHDRAWN)
        )
