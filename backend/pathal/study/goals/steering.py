"""Where a goal stands, and its next step: train, freeze and sample, have the rest read, or end."""

from functools import cached_property
from itertools import islice

import numpy as np
from sqlalchemy import exists, func, select

from pathal.core import finishing
from pathal.core.errors import PathalError
from pathal.core.finishing import UNREAD, Assessment, Attempt, Forecast, least_batch
from pathal.platform import audit_log
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.audit_log import AuditEvent
from pathal.platform.projects import lock
from pathal.study.goals import attempts
from pathal.study.goals.accepting import accept, accept_none
from pathal.study.goals.cohort import Model, model_of
from pathal.study.goals.pacing import Pace
from pathal.study.goals.queueing import GradingQueue, stock
from pathal.study.goals.survey import Survey
from pathal.study.models.draws import Sample
from pathal.study.models.goals import GoalState, Progress, ProjectGoal
from pathal.study.models.labelling import Purpose, QueueEntry, Reason
from pathal.study.models.rounds import Round
from pathal.study.samples.blind_readers import blind_readers


def advance(session: Session, goal: ProjectGoal, spare: int = 0, *, unlock: bool = False) -> None:
    """Safe to call at any time, and again. It queues `spare` slides ahead of their turn.

    The caller holds the project's lock. With `unlock` this commits, and lets readers go on while it
    reads the cohort.
    """
    if goal.ended_at:
        return
    survey = Survey(session, goal, unlock=unlock)
    if unlock:
        lock(session, goal.project)
        if goal.ended_at:
            return
        survey = survey if survey.take_in_answers() else Survey(session, goal)
    goal.progress = _Step(session, goal, survey, spare).take()
    is_met = goal.progress.state == GoalState.MET
    if is_met and not goal.met_at:
        _declare_met(session, goal)
    elif goal.met_at and not is_met:
        goal.met_at = None
        accept_none(session, goal, now())
        audit_log.record(session, None, "goal.reopened", goal.project, goal.number)
    last_event = select(func.max(AuditEvent.id)).filter_by(project_id=goal.project_id)
    goal.advanced_at, goal.seen_event_id = survey.started_at, session.scalar(last_event) or 0


def _declare_met(session: Session, goal: ProjectGoal) -> None:
    goal.met_at = now()
    audit_log.record(
        session, None, "goal.met", goal.project, goal.number, bound=goal.progress.bound
    )


class _Step:
    def __init__(self, session: Session, goal: ProjectGoal, survey: Survey, spare: int) -> None:
        self.session, self.goal, self.terms, self.spare = session, goal, goal.terms, spare
        self.survey, self.cohort = survey, survey.cohort
        self.queue = GradingQueue(session, goal)

    @cached_property
    def model(self) -> Model:
        spoken_for = self.cohort.among(self.queue.spoken_for)
        return model_of(self.cohort, self.survey.predictions, self.survey.disagreement, spoken_for)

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

    @property
    def model_is_behind(self) -> bool:
        """So many slides have come since its round that they deserve another."""
        return bool(self.model.unseen.sum() > least_batch(len(self.cohort.ids)))

    def take(self) -> Progress:
        try:
            self.terms.errors(self.cohort.scheme)
        except PathalError as error:
            return self._progress(GoalState.BLOCKED, problem=str(error))
        if not self.cohort.ids:
            return self._progress(GoalState.WAITING)
        sample = attempts.present_sample(self.session, self.goal)
        if sample and not attempts.fits_todays_classes(self.goal, sample):
            self._drop(sample, "the classes have changed")
        elif sample:
            attempt, assessment = self._assess(sample, self.survey.places)
            if assessment.met or not self._is_worth_retrying(attempt, assessment):
                return self._check(sample, attempt, assessment)
            self._drop(sample, "another attempt needs fewer readings")
        if not (self.cohort.label == UNREAD).any():
            return self._end_with_no_model()
        if self._is_time_to_freeze():
            sample, places = attempts.start_attempt(
                self.session, self.goal, self.cohort, self.model
            )
            self.queue.take_back()
            return self._check(sample, *self._assess(sample, places))
        return self._learn()

    def _assess(self, sample: Sample, places: attempts.Places | None) -> tuple[Attempt, Assessment]:
        assert places  # To draw a sample or drop one is a change, which calls for a new survey.
        cohort = self.cohort
        attempt, outcome = attempts.load_attempt(
            self.session, self.goal, sample, places, cohort, self.queue
        )
        return attempt, finishing.assess(self.terms, cohort.scheme, cohort.label, attempt, outcome)

    def _is_worth_retrying(self, attempt: Attempt, assessment: Assessment) -> bool:
        return finishing.is_worth_retrying(self.terms, self.model.known, attempt, assessment)

    def _drop(self, sample: Sample, cause: str) -> None:
        attempts.drop_attempt(self.session, self.goal, sample, cause)
        self.queue.take_back()
        accept_none(self.session, self.goal, now())

    @cached_property
    def _may_freeze(self) -> bool:
        return not self.plan.batch and bool(blind_readers(self.session, self.goal.project))

    def _is_time_to_freeze(self) -> bool:
        is_ready = self._may_freeze and not (self.cohort.pending or self.model_is_behind)
        return is_ready and attempts.is_untried(self.session, self.goal, self.model)

    def _learn(self) -> Progress:
        cohort, plan, round_, problem = self.cohort, self.plan, self.model.round, None
        self.queue.add(cohort.slides(cohort.unread & cohort.held_out), Reason.HELD_OUT)
        if cohort.pending and self._may_freeze and not self.model_is_behind:
            return self._progress(GoalState.WAITING)
        is_left = cohort.unread.copy()
        is_left[plan.doubtful] = False
        in_turn = np.concatenate([plan.doubtful, np.flatnonzero(is_left)])
        in_turn = in_turn[~cohort.among(self.queue.spoken_for)[in_turn]]
        if round_ and not (self._may_freeze or self.pace.is_backed_up or self._has_fed(round_)):
            batch = cohort.slides(in_turn[: self.batch])
            self.queue.take_back(but=batch)
            self.queue.add(batch, Reason.DOUBTFUL, round_)
        if len(unqueued := in_turn[~cohort.among(self.queue.slides)[in_turn]]):
            needs_model = round_ is None or self._may_freeze
            if self.pace.is_round_due(needs_model=needs_model):
                problem = self.pace.train(has_model=round_ is not None)
            elif not (self.pace.is_backed_up or stock(self.session, self.goal.project)):
                self.queue.add(cohort.slides(unqueued[: self.batch]), Reason.DOUBTFUL)
            self.queue.add(cohort.slides(unqueued[: self.spare]), Reason.SPARE)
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

    def _check(self, sample: Sample, attempt: Attempt, assessment: Assessment) -> Progress:
        cohort = self.cohort
        counts = {"sample_answered": assessment.answered, "sample_against": assessment.against}
        if assessment.met:
            if not cohort.pending:
                accept(self.session, self.goal, sample, cohort.slides(assessment.accepted))
            return self._end(attempt, assessment).model_copy(update=counts)
        to_read, problem = assessment.to_read, None
        needed = cohort.slides(to_read[cohort.unread[to_read]])
        if self.model_is_behind and self.pace.is_round_due(needs_model=True):
            # A second attempt may spare most of them. That takes a model that has seen them.
            needed -= cohort.slides(self.model.unseen)
            problem = self.pace.train(has_model=True)
        self.queue.take_back(but=cohort.slides(to_read))
        drawn = cohort.slides(attempt.row[attempt.drawn & (attempt.row >= 0)])
        self.queue.add(needed & drawn, Reason.SAMPLE)
        self.queue.add(needed, Reason.DOUBTFUL)
        spare = (cohort.ids[row] for row in assessment.spare)
        unqueued = (each for each in spare if each not in self.queue.slides)
        self.queue.add(islice(unqueued, self.spare), Reason.SPARE)
        left = self._left(finishing.forecast_check(attempt, assessment))
        return self._progress(GoalState.CHECKING, slides_left=left, problem=problem, **counts)

    def _left(self, forecast: Forecast) -> Forecast | None:
        """The plan takes a disputed slide for an unread one, but it needs only a review."""
        return None if self.cohort.pending else forecast.less(int(self.cohort.disputed.sum()))

    def _end_with_no_model(self) -> Progress:
        cohort = self.cohort
        attempt = finishing.freeze(
            self.terms, finishing.Knowledge(cohort.scheme, cohort.label), 1, 0
        )
        no_outcomes = attempt.row
        assessment = finishing.assess(self.terms, cohort.scheme, cohort.label, attempt, no_outcomes)
        return self._end(attempt, assessment)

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
