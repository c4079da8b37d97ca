"""What a simulation compares, and under which conditions."""

import math
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from pathal.core.errors import PathalError
from pathal.core.round_settings import ABLATION, RoundSettings

MAX_ROUNDS = 200
# The paper reads 10% of the training set a round, pseudo-labels 5% and flags 1%.
CONFIDENT_PER_READING = 0.5
NOISY_PER_READING = 0.1

NoiseKind = Literal["uniform", "neighbour"]
SplitBy = Literal["auto", "patient", "image"]


class Variant(BaseModel, frozen=True):
    """One curve: the settings of its rounds, and how many seeds it is run with."""

    name: str
    settings: RoundSettings
    seeds: int = 1
    in_ablation: bool = False
    is_control: bool = False


class Plan(BaseModel, frozen=True):
    """`step` and `until` are fractions of the training set or, above 1, numbers of readings."""

    variants: list[Variant] = Field(min_length=1)
    noise: float = 0
    noise_kind: NoiseKind = "uniform"
    step: float = 0.1
    until: float = 1
    folds: int | None = None
    split_by: SplitBy = "auto"
    seed: int = 0

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if not (self.step > 0 and self.until > 0 and 0 <= self.noise <= 1):
            raise PathalError("--step and --until must be above 0, and --noise from 0 to 1.")
        return self

    def fractions(self, training_slides: float) -> list[float]:
        """The share of the training set that has been read at each point of a curve."""
        step, until = (
            min(1, size / training_slides) if size > 1 else size for size in (self.step, self.until)
        )
        rounds = max(1, math.ceil(until / step - 1e-6))
        if rounds > MAX_ROUNDS:
            raise PathalError(
                f"That makes {rounds:,} rounds, and the limit is {MAX_ROUNDS}. Raise --step."
            )
        return [round(min(until, step * number), 9) for number in range(1, rounds + 1)]


def variants_of(
    base: RoundSettings,
    strategies: Sequence[str],
    *,
    patient_aware: Sequence[str] = (),
    ablation: bool = False,
    seeds: int = 1,
) -> list[Variant]:
    """Each strategy plain and in each patient-aware mode, then the rows of the ablation table.

    Where `random` has another learner than a strategy, its gain over `random` is partly the
    learner's. That learner then gets a control, which picks at random too.
    """
    changes: dict[str, dict[str, object]] = {}
    for strategy in strategies:
        changes[strategy] = {"strategy": strategy}
        for mode in patient_aware:
            changes[f"{strategy}, {mode} patients"] = {"strategy": strategy, "patient_aware": mode}
    variants = [
        Variant(
            name=name,
            settings=RoundSettings.model_validate(base.model_dump() | change),
            seeds=seeds,
            in_ablation=name in ABLATION,
        )
        for name, change in (changes | (ABLATION if ablation else {})).items()
    ]
    at_random = base.model_copy(update={"strategy": "random"})
    others = {each.settings.learner_name for each in variants} - {at_random.learner_name}
    return variants + [
        Variant(
            name=control_of(learner),
            settings=at_random.model_copy(update={"learner": learner}),
            seeds=seeds,
            is_control=True,
        )
        for learner in sorted(others if "random" in strategies else ())
    ]


def control_of(learner: str) -> str:
    return f"random, {learner} learner"


def sized_for(settings: RoundSettings, readings: int) -> RoundSettings:
    """A round of this many readings. PathAL's other sets keep the paper's proportions to it."""
    sizes = {"informative": readings}
    for name, ratio in (("confident", CONFIDENT_PER_READING), ("noisy", NOISY_PER_READING)):
        if not readings:
            sizes[name] = 0
        elif settings.is_pathal and getattr(settings, name) is None:
            sizes[name] = max(1, round(ratio * readings))
    return settings.model_copy(update=sizes)
