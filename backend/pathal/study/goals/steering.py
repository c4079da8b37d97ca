"""Where a goal stands, and what follows: train, freeze and sample, have the rest read, or end.

This only reads, and its session must see one instant.
"""

from dataclasses import dataclass, field
from functools import cached_property
from uuid import UUID

import numpy as np
from sqlalchemy import exists, select

from pathal.core import finishing
from pathal.core.errors import PathalError
from pathal.core.finishing import UNREAD, Assessment, Attempt, Forecast, Outcome, least_batch
from pathal.core.finishing.goal import Integers
from pathal.platform.database import Session
from pathal.platform.jobs import service as jobs
from pathal.platform.models.jobs import JobKind
from pathal.study.goals import attempts
from pathal.study.goals.cohort import Model, load_cohort, load_model
from pathal.study.goals.pacing import Pace
from pathal.study.goals.queueing import GradingQueue
from pathal.study.goals.reserve import RESERVE
from pathal.study.models.draws import Sample
from pathal.study.models.goals import GoalState, Progress, ProjectGoal
from pathal.study.models.labelling import Purpose, QueueEntry, Reason
from pathal.study.models.rounds import Round
from pathal.study.samples.panel import blind_readers


@dataclass
class Decision:
    queue: GradingQueue
    progress: Progress = field(default_factory=Progress)
    reserve: list[UUID] = field(default_factory=list)
    picks: int | None = None  # A round is to start, and to queue so many slides itself.
    outcomes: list[attempts.Row] = field(default_factory=list)  # Those that have changed.
    dropped: tuple[Sample, str] | None = None  # With the cause.
    drawn: tuple[Sample, list[attempts.Row]] | None = None
    accepted: dict[UUID, int] = field(default_factory=dict)  # With the round of each one's label.


def decide(session: Session, goal: ProjectGoal) -> Decision:
    steering = _Steering(session, goal)
    steering.decision.progress = steering.steer()
    return steering.decision


class _Steering:
    def __init__(self, session: Session, goal: ProjectGoal) -> None:
        self.session, self.goal, self.terms = session, goal, goal.terms
        self.cohort, self.queue = load_cohort(session, goal), GradingQueue(session, goal)
        self.decision = Decision(self.queue)

    @cached_property
    def model(self) -> Model:
        spoken_for = self.cohort.among(self.queue.spoken_for)
        return load_model(self.session, self.goal, self.cohort, spoken_for)

    @cached_property
    def plan(self) -> finishing.Plan:
        number = attempts.next_number(self.session, self.goal)
        return finishing.plan(self.terms, self.model.known, number)

    @cached_property
    def batch(self) -> int:
        return self.plan.batch or least_batch(len(self.cohort.ids))

    @cached_property
    def pace(self) -> Pace:
        return Pace(self.session, self.goal, self.queue, self.batch)

    @cached_property
    def may_freeze(self) -> bool:
        return not self.plan.batch and bool(blind_readers(self.session, self.goal.project))

    @property
    def model_is_behind(self) -> bool:
        """So many slides have come since its round that they deserve another."""
        return bool(self.model.unseen.sum() > least_batch(len(self.cohort.ids)))

    def steer(self) -> Progress:
        session, goal, cohort = self.session, self.goal, self.cohort
        try:
            self.terms.errors(cohort.scheme)
        except PathalError as error:
            return self._progress(GoalState.BLOCKED, problem=str(error))
        if not cohort.ids:
            return self._progress(GoalState.WAITING)
        sample = attempts.present_sample(session, goal)
        if sample and not attempts.fits_todays_classes(goal, sample):
            self._drop(sample, "the classes have changed")
        elif sample:
            attempt, outcome, self.decision.outcomes = attempts.load_attempt(
                session, goal, sample, cohort, self.model, self.queue.slides
            )
            assessment = self._assess(attempt, outcome)
            if not finishing.is_worth_retrying(self.terms, self.model.known, attempt, assessment):
                return self._check(sample, attempt, assessment)
            self._drop(sample, "another attempt needs fewer readings")
        if not (cohort.label == UNREAD).any():
            known = finishing.Knowledge(cohort.scheme, cohort.label)
            nothing = finishing.freeze(self.terms, known, 1, 0)
            return self._end(nothing, self._assess(nothing))
        is_ready = self.may_freeze and not (cohort.pending or self.model_is_behind)
        if not (is_ready and attempts.is_untried(session, goal, self.model)):
            return self._learn()
        attempt, sample, items = attempts.draw_sample(session, goal, cohort, self.model)
        self.decision.drawn = sample, items
        self.queue.take_back()
        return self._check(sample, attempt, self._assess(attempt))

    def _assess(self, attempt: Attempt, outcome: Integers | None = None) -> Assessment:
        if outcome is None:
            outcome = np.full(len(attempt.row), Outcome.AWAITED)
        return finishing.assess(self.terms, self.cohort.scheme, self.cohort.label, attempt, outcome)

    def _drop(self, sample: Sample, cause: str) -> None:
        self.decision.dropped = sample, cause
        self.queue.take_back()

    def _learn(self) -> Progress:
        cohort, plan, round_, problem = self.cohort, self.plan, self.model.round, None
        self.queue.add(cohort.slides(cohort.unread & cohort.held_out), Reason.HELD_OUT)
        if cohort.pending and self.may_freeze and not self.model_is_behind:
            return self._progress(GoalState.WAITING)
        is_left = cohort.unread.copy()
        is_left[plan.doubtful] = False
        in_turn = np.concatenate([plan.doubtful, np.flatnonzero(is_left)])
        in_turn = in_turn[~cohort.among(self.queue.spoken_for)[in_turn]]
        if round_ and not (self.may_freeze or self.pace.is_backed_up or self._has_fed(round_)):
            batch = set(cohort.slides(in_turn[: self.batch]))
            self.queue.take_back(but=batch)
            self.queue.add(batch, Reason.DOUBTFUL, round_.id)
        if len(unqueued := self._unqueued(in_turn)):
            is_due = self.pace.is_round_due(needs_model=round_ is None or self.may_freeze)
            if is_due:
                # Until there is a model, the round picks a batch.
                problem = self._train(0 if round_ or self.queue.stock > self.batch else self.batch)
            elif not (self.pace.is_backed_up or self.queue.stock):
                self.queue.add(cohort.slides(unqueued[: self.batch]), Reason.DOUBTFUL)
            if is_due or not self.pace.is_backed_up:
                self._reserve(unqueued)
        return self._progress(
            GoalState.LEARNING,
            slides_left=self._left(plan.readings_left),
            out_of_reach=plan.is_out_of_reach,
            within_reach=plan.within_reach,
            problem=problem,
        )

    def _has_fed(self, round_: Round) -> bool:
        """Whether a batch has been queued by its model."""
        its_batch = exists().where(
            QueueEntry.project_id == round_.project_id,
            QueueEntry.round_id == round_.id,
            QueueEntry.purpose == Purpose.GRADING,
        )
        return self.session.scalars(select(its_batch)).one()

    def _train(self, picks: int) -> str | None:
        """Returns what is wrong, if it has to wait."""
        if self.pace.is_resting():
            return self.pace.failure
        if not jobs.unfinished(self.session, self.goal.project, JobKind.ROUND):
            self.decision.picks = picks
        return None

    def _unqueued(self, rows: Integers) -> Integers:
        return rows[~self.cohort.among(self.queue.slides)[rows]]

    def _reserve(self, in_turn: Integers) -> None:
        self.decision.reserve = self.cohort.slides(self._unqueued(in_turn)[:RESERVE])

    def _check(self, sample: Sample, attempt: Attempt, assessment: Assessment) -> Progress:
        cohort = self.cohort
        counts = {"sample_answered": assessment.answered, "sample_against": assessment.against}
        if assessment.met:
            accepted = [] if cohort.pending else cohort.slides(assessment.accepted)
            self.decision.accepted = dict.fromkeys(accepted, sample.round_id)
            return self._end(attempt, assessment).model_copy(update=counts)
        needed, problem = assessment.to_read[cohort.unread[assessment.to_read]], None
        if self.model_is_behind and self.pace.is_round_due(needs_model=True):
            # A second attempt may spare most of them. That takes a model that has seen them.
            needed, problem = needed[~self.model.unseen[needed]], self._train(0)
        self.queue.take_back(but=set(cohort.slides(assessment.to_read)))
        is_drawn = np.isin(needed, attempt.row[attempt.drawn])
        self.queue.add(cohort.slides(needed[is_drawn]), Reason.SAMPLE)
        self.queue.add(cohort.slides(needed[~is_drawn]), Reason.DOUBTFUL)
        if assessment.is_awaited.any():
            self._reserve(assessment.spare)
        left = self._left(finishing.forecast_check(attempt, assessment))
        return self._progress(GoalState.CHECKING, slides_left=left, problem=problem, **counts)

    def _left(self, forecast: Forecast) -> Forecast | None:
        """The plan takes a disputed slide for an unread one, but it needs only a review."""
        return None if self.cohort.pending else forecast.less(int(self.cohort.disputed.sum()))

    def _end(self, attempt: Attempt, assessment: Assessment) -> Progress:
        cohort = self.cohort
        self.queue.take_back(from_readers=True)
        if cohort.pending:
            return self._progress(GoalState.WAITING)
        return self._progress(
            GoalState.MET,
            by_model=len(assessment.accepted),
            slides_left=Forecast(low=0, likely=0, high=0),
            bound=assessment.bound,
            class_shares=finishing.class_shares(cohort.scheme, cohort.label, attempt, assessment),
        )

    def _progress(self, state: GoalState, **more: object) -> Progress:
        label = self.cohort.label
        counts = {"slides": len(label), "by_people": int((label != UNREAD).sum())}
        counts["without_image"] = self.cohort.without_image
        return Progress.model_validate({"state": state} | counts | more)
