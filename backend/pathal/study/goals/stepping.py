"""A goal's step: decide from one instant with no lock, then write in short transactions.

A step counts as taken at that instant. What happens later is news to the next one, which also makes
up for a step that was cut short. So a write has only to leave alone what readers have done since.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import TypeVar
from uuid import UUID

from sqlalchemy import Exists, exists, false, func, insert, literal, select, update

from pathal.core.errors import ConflictError
from pathal.core.round_settings import RoundSettings
from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.audit_log import AuditEvent
from pathal.platform.models.jobs import JobKind
from pathal.platform.projects import lock_even_if_archived
from pathal.study.goals.attempts import Row
from pathal.study.goals.queueing import Wanted, enqueue, still_unread
from pathal.study.goals.steering import Decision, decide
from pathal.study.models.draws import Sample, SampleItem
from pathal.study.models.goals import GoalState, ProjectGoal
from pathal.study.models.rounds import PseudoLabel, Round, RoundSlide
from pathal.study.rounds.drawing import record_sample
from pathal.study.rounds.service import launch

_ANSWERS = ("reading", "verdict")
_LOOKS = ("slide.viewed", "export")
_OWN = ("goal.sample-drawn", "goal.sample-dropped", "goal.met", "goal.reopened", "round.launched")
IS_ANSWER = AuditEvent.action.in_(_ANSWERS)
IS_OTHER_CHANGE = AuditEvent.action.not_in((*_ANSWERS, *_LOOKS, *_OWN))

# In one transaction. Either takes about as long as two answers.
ENTRIES_AT_ONCE = 200
LABELS_AT_ONCE = 1000

_Item = TypeVar("_Item")


class _OvertakenError(Exception):
    """The decision is out of date, and what is left of it must not be written."""


def events_after(goal: ProjectGoal, event_id: int) -> Exists:
    return exists().where(AuditEvent.project_id == goal.project_id, AuditEvent.id > event_id)


def advance(session: Session, goal: ProjectGoal, *, keep_lock: bool = False) -> None:
    """Safe to call at any time, and again. It commits.

    With `keep_lock` it does not, and readers wait: the goal is then exact when the caller commits.
    """
    with suppress(_OvertakenError):
        _Step(session, goal, keep_lock).take()


class _Step:
    def __init__(self, session: Session, goal: ProjectGoal, keep_lock: bool) -> None:
        self.session, self.goal, self.keep_lock = session, goal, keep_lock
        self.writes: int | None = None
        self._lock()  # So that no change is half made, with an event that is still to appear.
        last_event = select(func.max(AuditEvent.id)).filter_by(project_id=goal.project_id)
        self.started_at, self.last_event_id = now(), session.scalar(last_event) or 0
        self.writes = goal.writes

    def take(self) -> None:
        session, goal = self.session, self.goal
        if not self.keep_lock:
            session.see_one_instant()
            session.expire_all()
        decision = decide(session, goal)
        stale, fresh = self._labels_to_change(decision.accepted)
        self._commit()
        if decision.drawn:
            self._record(decision.drawn[0])
        self._lock_to_write()
        self._change_course(decision)
        self._fill_queue(decision.queue.added)
        self._accept(decision.accepted, stale, fresh)
        if decision.progress.state == GoalState.MET and not goal.met_at:
            goal.met_at = now()
            self._log("goal.met", bound=decision.progress.bound)
        goal.progress = decision.progress
        goal.advanced_at, goal.seen_event_id = self.started_at, self.last_event_id
        self._commit()

    def _change_course(self, decision: Decision) -> None:
        """All in one transaction, with the first new slides, so that readers see no gap."""
        session, goal = self.session, self.goal
        session.execute(update(SampleItem), decision.outcomes)
        if decision.dropped:
            sample, cause = decision.dropped
            sample.dropped_at = now()
            self._log("goal.sample-dropped", cause=cause)
        if decision.drawn:
            self._start_attempt(*decision.drawn)
        if decision.picks is not None and not jobs.unfinished(session, goal.project, JobKind.ROUND):
            settings = RoundSettings(informative=decision.picks, confident=0, noisy=0)
            try:
                launch(session, None, goal.project, settings).goal_id = goal.id
            except ConflictError as error:
                decision.progress.problem = str(error)
        if decision.progress.state != GoalState.MET:
            goal.progress = decision.progress
            if goal.met_at:
                goal.met_at = None
                self._log("goal.reopened")
        decision.queue.withdraw(session)
        goal.reserve = decision.reserve

    def _record(self, sample: Sample) -> None:
        """Before the lock, since it lists its population. Answers count from the step's instant."""
        sample.created_at = self.started_at
        record_sample(self.session, self.session.get_one(Round, sample.round_id), sample, [])

    def _start_attempt(self, sample: Sample, items: list[Row]) -> None:
        """A sample is paid for, so none is staked on old facts. Nobody has seen one that is not."""
        changed = events_after(self.goal, self.last_event_id).where(IS_OTHER_CHANGE)
        if self.session.scalar(select(changed)):
            self._give_up()
        if items:
            self.session.connection().execute(insert(SampleItem).values(sample_id=sample.id), items)
        facts = {"round": sample.round.number, "slides": sample.size, "seed": sample.seed}
        self._log("goal.sample-drawn", **facts)

    def _fill_queue(self, wanted: list[Wanted]) -> None:
        random.shuffle(wanted)  # Else a sample's slides would be the first to arrive.
        for part in self._in_turns(wanted, ENTRIES_AT_ONCE):
            unread = still_unread(self.session, self.goal, [each.slide_id for each in part])
            enqueue(self.session, self.goal, (each for each in part if each.slide_id in unread))

    def _labels_to_change(self, accepted: dict[UUID, int]) -> tuple[list[int], list[UUID]]:
        """The goal's pseudo-labels that are to end, and the slides that are to get one."""
        labels = select(PseudoLabel.id, PseudoLabel.slide_id, PseudoLabel.round_id)
        stale, fresh = [], dict(accepted)
        for label_id, slide_id, round_id in self.session.execute(
            labels.filter_by(goal_id=self.goal.id, ended_at=None)
        ):
            if accepted.get(slide_id) == round_id:
                del fresh[slide_id]
            else:
                stale.append(label_id)
        return stale, list(fresh)

    def _accept(self, accepted: dict[UUID, int], stale: list[int], fresh: list[UUID]) -> None:
        """The model's labels are logged as pseudo-labels, and never pass for a person's."""
        goal, session = self.goal, self.session
        ending = update(PseudoLabel).filter_by(ended_at=None).values(ended_at=now())
        for ids in self._in_turns(stale, LABELS_AT_ONCE):
            session.connection().execute(ending.where(PseudoLabel.id.in_(ids)))
        if not fresh:
            return
        its_rounds = select(Round.id).filter_by(question_id=goal.question_id)
        rounds_guesses = ending.where(PseudoLabel.round_id.in_(its_rounds))
        columns = {
            PseudoLabel.project_id: literal(goal.project_id),
            PseudoLabel.goal_id: literal(goal.id),
            PseudoLabel.from_pool: false(),
            PseudoLabel.round_id: RoundSlide.round_id,
            PseudoLabel.slide_id: RoundSlide.slide_id,
            PseudoLabel.label: RoundSlide.prediction,
            PseudoLabel.confidence: RoundSlide.confidence,
        }
        results = select(*columns.values()).where(RoundSlide.round_id == accepted[fresh[0]])
        for part in self._in_turns(fresh, LABELS_AT_ONCE):
            run = session.connection().execute
            run(rounds_guesses.where(PseudoLabel.slide_id.in_(part)))
            theirs = results.where(RoundSlide.slide_id.in_(part))
            run(insert(PseudoLabel).from_select([each.key for each in columns], theirs))

    def _in_turns(self, items: Sequence[_Item], size: int) -> Iterator[Sequence[_Item]]:
        """Between two parts, others have the lock for as long as this step has had it."""
        for start in range(0, len(items), size):
            if start and not self.keep_lock:
                self.session.commit()
                sleep(monotonic() - self.locked_at)
                self._lock_to_write()
            yield items[start : start + size]

    def _lock(self) -> None:
        goal = self.goal
        is_archived = lock_even_if_archived(self.session, goal.project)
        self.locked_at = monotonic()
        if is_archived or goal.ended_at or self.writes not in (None, goal.writes):
            self._give_up()

    def _lock_to_write(self) -> None:
        self._lock()
        self.writes = self.goal.writes = self.goal.writes + 1

    def _commit(self) -> None:
        if not self.keep_lock:
            self.session.commit()

    def _give_up(self) -> None:
        if not self.keep_lock:
            self.session.rollback()
        raise _OvertakenError

    def _log(self, action: str, **facts: object) -> None:
        audit_log.record(self.session, None, action, self.goal.project, self.goal.number, **facts)
