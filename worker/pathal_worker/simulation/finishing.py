"""Play a goal from no labels to the last one, with the planner and rounds of a live project."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel, Field

from pathal.core import finishing
from pathal.core.finishing import UNREAD, Assessment, Attempt, Forecast, Goal, Knowledge
from pathal.core.finishing.planner import least_batch
from pathal.core.positions import Position
from pathal.core.progress import Progress, no_progress
from pathal.core.round_settings import RoundSettings
from pathal_worker.learning.round import run_round
from pathal_worker.learning.seeding import draw_seed, stream
from pathal_worker.learning.state import Integers
from pathal_worker.simulation.plan import sized_for
from pathal_worker.simulation.replay import Fold

# A check's readings come in about this many parts, with a look after each.
LOOKS = 4


class Moment(BaseModel):
    """What the goal's screen would have shown after so many readings."""

    readings: int
    readings_left: Forecast
    is_checking: bool = False
    is_out_of_reach: bool = False
    within_reach: float | None = None


class Finish(BaseModel):
    readings: int = Field(description="Slides read, the samples' too.")
    error: float = Field(description="The share that the goal limits, by the reader's answers.")
    bound: float
    samples: list[finishing.Design]
    shares: list[finishing.ClassShare]
    moments: list[Moment]


def finish(
    fold: Fold, goal: Goal, settings: RoundSettings, progress: Progress = no_progress
) -> Finish:
    """`fold` has no test rows. The settings' seed decides the rounds and the samples."""
    study = Study(fold, goal, settings, np.full(len(fold.answers), UNREAD))
    moments: list[Moment] = []
    samples: list[finishing.Design] = []

    def record(moment: Moment) -> None:
        moments.append(moment)
        total = moment.readings + moment.readings_left.likely
        progress("Checking" if moment.is_checking else "Learning", moment.readings / max(1, total))

    while True:
        number = len(samples) + 1
        known = study.learn(number, record)
        seed = draw_seed(stream(settings.seed, f"sample {number}"))
        attempt = finishing.freeze(goal, known, number, seed)
        samples.append(attempt.design)
        if (assessment := study.check(known, attempt, record)).met:
            break
    assert assessment.bound is not None
    return Finish(
        readings=study.readings,
        error=goal.share_of_errors(fold.scheme, assessment.final, fold.answers),
        bound=assessment.bound,
        samples=samples,
        shares=finishing.class_shares(fold.scheme, study.label, attempt, assessment),
        moments=moments,
    )


@dataclass(frozen=True)
class Study:
    """A cohort whose reader answers at once. `label` grows as slides are read."""

    fold: Fold
    goal: Goal
    settings: RoundSettings
    label: Integers

    @property
    def readings(self) -> int:
        return int((self.label != UNREAD).sum())

    def read(self, rows: Integers) -> None:
        self.label[rows] = self.fold.answers[rows]

    def round(self, picks: int = 0) -> tuple[Knowledge, Integers]:
        """What a round on today's labels makes known, and the slides that it picks."""
        fold, seed = self.fold, draw_seed(stream(self.settings.seed, f"{self.readings} read"))
        labels = (None if own == UNREAD else own for own in self.label.tolist())
        state = fold.state(dict(enumerate(map(Position, labels))))
        settings = sized_for(self.settings, 0).model_copy(
            update={"seed": seed, "informative": picks}
        )
        result = run_round(fold.bags, state, fold.scheme, settings, explain=False)
        known = Knowledge(fold.scheme, self.label.copy(), patient=fold.patient)
        if said := result.predictions:
            known = replace(
                known,
                predicted=said.label,
                probabilities=said.probabilities.astype(float),
                misreading=result.misreading,
            )
        return known, np.array(list(result.decisions), np.int64)

    def learn(self, number: int, record: Callable[[Moment], None]) -> Knowledge:
        """Read and train in turn, until the planner says to freeze."""
        while True:
            known, _ = self.round()
            plan = finishing.plan(self.goal, known, number)
            record(
                Moment(
                    readings=self.readings,
                    readings_left=plan.readings_left,
                    is_out_of_reach=plan.is_out_of_reach,
                    within_reach=plan.within_reach,
                )
            )
            if not plan.batch:
                return known
            has_model = known.predicted is not None
            self.read(plan.doubtful[: plan.batch] if has_model else self.round(plan.batch)[1])

    def check(
        self, known: Knowledge, attempt: Attempt, record: Callable[[Moment], None]
    ) -> Assessment:
        """Read what the attempt needs, until it is met or another is worth more."""
        goal, scheme = self.goal, self.fold.scheme
        while True:
            outcome = finishing.outcomes_of(goal, scheme, self.label, attempt)
            assessment = finishing.assess(goal, scheme, self.label, attempt, outcome)
            today = replace(known, label=self.label)
            if assessment.met or finishing.is_worth_retrying(goal, today, attempt, assessment):
                return assessment
            left = finishing.forecast_check(attempt, assessment)
            record(Moment(readings=self.readings, readings_left=left, is_checking=True))
            part = max(least_batch(len(self.label)), attempt.design.sample // LOOKS)
            self.read(assessment.to_read[: max(part, len(assessment.to_read) // LOOKS)])
