"""A simulation's results, as they are written to JSON."""

from typing import Literal

from pydantic import BaseModel, Field, computed_field

from pathal.core.labels import LabelScheme
from pathal.core.round_settings import Decision
from pathal.sources.manifests import Problem
from pathal_worker.simulation.matching import Match
from pathal_worker.simulation.plan import Plan
from pathal_worker.simulation.records import Snapshot


class Estimate(BaseModel):
    mean: float
    error: float | None
    """The standard error over folds; with one fold over seeds; None with a single run."""


class AllLabels(Estimate):
    """A learner's score when it is trained plainly on all the reader's labels."""

    balanced_accuracy: float


class SetAgreement(BaseModel):
    """How a set's labels agree with the truth: the reader's if it is noisy, else the model's."""

    slides: float
    agreement: float
    qwk: float | None


class Point(BaseModel):
    """The model trained once `fraction` has been read, and the sets which that round chose."""

    fraction: float
    readings: float
    score: float
    error: float | None
    balanced_accuracy: float
    patients_covered: float
    grade_concentration: float | None
    sets: dict[Decision, SetAgreement]
    pool_returned: float | None
    """The share of the labels flagged in this round that later came back to training."""


class StrategyResult(BaseModel):
    learner: str
    curve: list[Point]
    match_own: Match
    """Where the curve reaches the score of its own learner with all labels."""
    match_best: Match
    """Where it reaches that of the best learner."""
    mean_score: float
    """The mean over the curve."""
    gain_over_random: Estimate | None
    """In `mean_score`, paired by fold and seed."""
    gain_over_control: Estimate | None
    """Likewise, over random picks with the same learner, if `random` has another."""
    gain_over_plain: Estimate | None
    """Likewise, of a patient-aware variant over its strategy alone."""
    seeds: int
    seconds_per_round: float
    snapshots: list[Snapshot] = Field(exclude=True)
    """Of the first run, one for each point."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def labels_to_match(self) -> float | None:
        return self.match_own.fraction


class Results(BaseModel):
    metric: Literal["qwk", "accuracy"]
    all_labels: dict[str, AllLabels]
    """By learner, the best first. The next three repeat that one's."""
    full_supervision: float
    full_supervision_error: float | None
    full_supervision_balanced_accuracy: float
    strategies: dict[str, StrategyResult]
    controls: dict[str, StrategyResult]
    ablation: dict[str, StrategyResult]
    scheme: LabelScheme
    slides: int
    patients: int
    folds: int
    plan: Plan
    notes: list[str]
    fold_notes: list[str]
    problems: list[Problem]

    @property
    def metric_name(self) -> str:
        return "QWK" if self.metric == "qwk" else "Accuracy"
