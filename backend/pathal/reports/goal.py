"""What people are told of a goal."""

from datetime import datetime
from math import ceil

from pydantic import Field
from sqlalchemy import func, select

from pathal.core.finishing import CONFIDENCE, ErrorKind, Forecast, Goal
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.study.goals.attempts import present_sample
from pathal.study.labelling.queue import open_entries
from pathal.study.models.draws import Sample
from pathal.study.models.goals import GoalState, Progress, ProjectGoal
from pathal.study.models.labelling import (
    NO_ANSWER,
    Assignment,
    AssignmentState,
    Purpose,
    QueueEntry,
    Reading,
)

_TIMED_READINGS = range(10, 501)  # The latest that the pace is taken from.
_CLAIMS = {
    "any": "at most {share} of the{count} final labels differ from {reference}",
    "far": "at most {share} of the{count} final labels differ from {reference} by more than one "
    "grade",
    "missed": "the{count} final labels miss at most {share} of the slides that are positive by "
    "{reference}",
}


class Hours(Output):
    low: float
    likely: float
    high: float


class SampleView(Output):
    round: int = Field(description="Whose model was frozen.")
    attempt: int
    population: int
    size: int
    seed: int
    design: str


class GoalView(Progress):
    number: int
    max_error: float
    error: ErrorKind
    confidence: float
    aim: str
    sentence: str | None = Field(description="Once met: what can be published.")
    readings: int = Field(description="All that people have given in the project so far.")
    readings_left: Forecast | None = Field(description="An 80% range, without reviews.")
    hours_left: Hours | None = Field(description="Of reading, at the pace of the latest readings.")
    sample: SampleView | None
    created_at: datetime
    met_at: datetime | None
    ended_at: datetime | None


def goal_view(session: Session, goal: ProjectGoal) -> GoalView:
    progress, options, sample = goal.progress, goal.project.options, present_sample(session, goal)
    a_slide = max(options.readings_per_slide, 1 + options.double_read_share)
    left = progress.slides_left and Forecast(
        **{name: ceil(slides * a_slide) for name, slides in progress.slides_left}
    ).less(_first_of_several_answers(session, goal))
    answers = (
        Reading.project_id == goal.project_id,
        Reading.user_id.is_not(None),
        Reading.purpose != Purpose.STUDY,
        Reading.outcome.not_in(NO_ANSWER),
    )
    timed = select(Reading.seconds).where(*answers, Reading.seconds.is_not(None))
    latest = timed.order_by(Reading.id.desc()).limit(_TIMED_READINGS[-1])
    seconds = [each or 0 for each in session.scalars(latest)]
    hours = sum(seconds) / len(seconds) / 3600 if len(seconds) in _TIMED_READINGS else None
    readers = sample.readings_per_slide if sample else options.readings_per_slide
    return GoalView(
        **dict(progress),
        **dict(goal.terms),
        number=goal.number,
        confidence=CONFIDENCE,
        aim=_claim(goal.terms, readers).capitalize(),
        sentence=_sentence(goal, readers) if progress.state == GoalState.MET else None,
        readings=session.scalars(select(func.count()).where(*answers, Reading.stands())).one(),
        readings_left=left,
        hours_left=Hours(**{name: n * hours for name, n in left}) if left and hours else None,
        sample=sample and sample_view(sample),
        created_at=goal.created_at,
        met_at=goal.met_at,
        ended_at=goal.ended_at,
    )


def _first_of_several_answers(session: Session, goal: ProjectGoal) -> int:
    """Those to slides that still wait for another reader."""
    waiting = open_entries(goal.project, Purpose.GRADING).with_only_columns(func.count())
    answered = Assignment.entry_id == QueueEntry.id, Assignment.state == AssignmentState.ANSWERED
    return session.scalars(waiting.where(*answered)).one()


def sample_view(sample: Sample) -> SampleView:
    assert sample.design is not None
    return SampleView(
        round=sample.round.number,
        attempt=sample.design.number,
        population=sample.population,
        size=sample.size,
        seed=sample.design.seed,
        design=sample.design.describe(),
    )


def _claim(terms: Goal, readers: int, slides: int | None = None) -> str:
    reference = f"{readers} blind readings with a verdict" if readers > 1 else "a blind reading"
    return _CLAIMS[terms.error].format(
        share=f"{terms.max_error * 100:.6g}%",
        count=f" {slides:,}" if slides else "",
        reference=reference,
    )


def _sentence(goal: ProjectGoal, readers: int) -> str:
    progress = goal.progress
    if not progress.by_model:
        return f"People gave all of the {progress.slides:,} final labels."
    return (
        f"With {CONFIDENCE:.0%} confidence, {_claim(goal.terms, readers, progress.slides)}; people "
        f"gave {progress.by_people:,} of the labels, and a model the other {progress.by_model:,}."
    )
