"""All that a goal has to read for every slide. That is done without the project's lock.

Under the lock, only the labels of the slides that were answered meanwhile are read again. The audit
log says which they are, and whether anything else has happened.
"""

from uuid import UUID

from sqlalchemy import ColumnElement, func, select

from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.audit_log import AuditEvent
from pathal.study.goals.attempts import load_places, present_sample
from pathal.study.goals.cohort import load_cohort, load_disagreement, load_labels, load_predictions
from pathal.study.models.goals import ProjectGoal

_ANSWERS = ("reading", "verdict")
_LOOKS = ("slide.viewed", "export")
IS_ANSWER = AuditEvent.action.in_(_ANSWERS)
IS_OTHER_CHANGE = AuditEvent.action.not_in((*_ANSWERS, *_LOOKS))


def since_last_step(goal: ProjectGoal) -> ColumnElement[bool]:
    return (AuditEvent.project_id == goal.project_id) & (AuditEvent.id > goal.seen_event_id)


class Survey:
    def __init__(self, session: Session, goal: ProjectGoal, *, unlock: bool = False) -> None:
        """Begin it under the lock, so that no change is half made. `unlock` then commits."""
        self._session, self._goal, self._news = session, goal, since_last_step(goal)
        self.started_at = now()
        self._other_changes = self._count_other_changes()
        last_answer = select(func.max(AuditEvent.id)).where(self._news, IS_ANSWER)
        self._last_answer_id = session.scalar(last_answer) or 0
        if unlock:
            session.commit()
        self.cohort = load_cohort(session, goal)
        self.predictions = load_predictions(session, goal, self.cohort)
        self.disagreement = load_disagreement(session, goal)
        sample = present_sample(session, goal)
        self.places = load_places(session, sample, self.cohort) if sample else None

    def take_in_answers(self) -> bool:
        """Under the lock. False if more has changed than labels, which calls for a new survey."""
        if self._count_other_changes() != self._other_changes:
            return False
        later = self._news, IS_ANSWER, AuditEvent.id > self._last_answer_id
        answered = self._session.scalars(select(AuditEvent.subject).where(*later))
        labels = load_labels(self._session, self._goal, {UUID(each) for each in answered})
        if (cohort := self.cohort.with_labels(labels)) is None:
            return False
        self.cohort = cohort
        return True

    def _count_other_changes(self) -> int:
        return self._session.scalars(select(func.count()).where(self._news, IS_OTHER_CHANGE)).one()
