"""Play a goal from no labels to the last one, with the planner and rounds of a live project."""

from dataclasses import dataclass, field, replace

import numpy as np
from pydantic import BaseModel, Field

from pathal.core import finishing
from pathal.core.finishing import UNREAD, Assessment, Attempt, Forecast, Goal, Knowledge
from pathal.core.positions import Position
from pathal.core.progress import Progress, no_progress
from pathal.core.round_settings import RoundSettings
from pathal_worker.learning.round import run_round
from pathal_worker.learning.seeding import draw_seed, stream
from pathal_worker.learning.state import Integers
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


@dataclass
class Study:
    """A cohort whose reader answers at once. `fold` has no test rows.

    The settings' seed decides the rounds and the samples.
    """

    fold: Fold
    goal: Goal
    settings: RoundSettings
    progress: Progress = no_progress
    label: Integers = field(init=False)
    moments: list[Moment] = field(default_factory=list)
    samples: list[finishing.Design] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.label = np.full(len(self.fold.answers), UNREAD)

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
        changes = {"seed": seed, "informative": picks, "confident": 0, "noisy": 0}
        settings = self.settings.model_copy(update=changes)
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

    def learn(self) -> Knowledge:
        """Read and train in turn, until the planner says to freeze."""
        while True:
            known, _ = self.round()
            plan = finishing.plan(self.goal, known, len(self.samples) + 1)
            self._record(
                readings_left=plan.readings_left,
                is_out_of_reach=plan.is_out_of_reach,
                within_reach=plan.within_reach,
            )
            if not plan.batch:
                return known
            has_model = known.predicted is not None
            self.read(plan.doubtful[: plan.batch] if has_model else self.round(plan.batch)[1])

    def finish(self, known: Knowledge) -> Finish:
        """Go on to the end from what `learn` returned."""
        goal, scheme, number = self.goal, self.fold.scheme, len(self.samples) + 1
        seed = draw_seed(stream(self.settings.seed, f"sample {number}"))
        attempt = finishing.freeze(goal, known, number, seed)
        self.samples.append(attempt.design)
        assessment = self._check(replace(known, label=self.label), attempt)
        if assessment.bound is None:
            return self.finish(self.learn())
        return Finish(
            readings=self.readings,
            error=goal.share_of_errors(scheme, assessment.final, self.fold.answers),
            bound=assessment.bound,
            samples=self.samples,
            shares=finishing.class_shares(scheme, self.label, attempt, assessment),
            moments=self.moments,
        )

    def _check(self, known: Knowledge, attempt: Attempt) -> Assessment:
        """Read what the attempt needs, until it is met or another is worth more."""
        goal, scheme = self.goal, self.fold.scheme
        least = max(finishing.least_batch(len(self.label)), attempt.design.sample // LOOKS)
        while True:
            outcome = finishing.outcomes_of(goal, scheme, self.label, attempt)
            assessment = finishing.assess(goal, scheme, self.label, attempt, outcome)
            if assessment.met or finishing.is_worth_retrying(goal, known, attempt, assessment):
                return assessment
            left = finishing.forecast_check(attempt, assessment)
            self._record(readings_left=left, is_checking=True)
            self.read(assessment.to_read[: max(least, len(assessment.to_read) // LOOKS)])

    def _record(self, **figures: object) -> None:
        moment = Moment.model_validate({"readings": self.readings, **figures})
        self.moments.append(moment)
        total = moment.readings + moment.readings_left.likely
        self.progress("Finishing", moment.readings / max(1, total))
