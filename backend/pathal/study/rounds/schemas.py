from datetime import datetime
from typing import Any, Self
from uuid import UUID

from pydantic import Field, model_validator

from pathal.core.round_settings import Complexity, Decision, RoundSettings
from pathal.core.schemas import Output
from pathal.platform.jobs.schemas import JobStatus
from pathal.study.models.rounds import PoolExit, Round
from pathal.study.models.scores import RoundMetrics
from pathal.study.questions.schemas import ClassesView
from pathal.study.rounds.flags import flag_reason
from pathal.study.rounds.model_file import withdrawal


class RoundView(JobStatus):
    number: int
    settings: RoundSettings
    question: str = Field(description="The key of the question that it learns.")
    classes: ClassesView = Field(
        description="As they were when it ran. Its tables use these names."
    )
    class_ids: list[int] = Field(description="Scores compare only where these are the same.")
    by_goal: bool = Field(description="A goal launched it. It only trains: the goal queues.")
    metrics: RoundMetrics | None
    note: str | None
    has_model: bool
    withdrawal: str | None = Field(description="Why its model can no longer be had or used.")

    @classmethod
    def of(cls, round_: Round) -> Self:
        return cls(
            **dict(JobStatus.model_validate(round_.job)),
            number=round_.number,
            settings=round_.settings,
            question=round_.question.key,
            classes=ClassesView(scheme=round_.scheme),
            class_ids=round_.class_ids,
            by_goal=round_.goal_id is not None,
            metrics=round_.metrics,
            note=round_.note,
            has_model=round_.folder is not None,
            withdrawal=withdrawal(round_),
        )


_DOUBT = "With `auto`: the chance that the people's label is wrong, if it can judge."


class _AboutSlide(Output):
    slide_id: UUID
    file: str
    patient: str | None


class RoundSlideRow(_AboutSlide):
    decision: Decision | None
    standing: str
    label: str | None = Field(description="The people's label when the round began.")
    target: str | None = Field(description="What it was trained on, which may be a pseudo-label.")
    prediction: str | None
    confidence: float | None
    loss: float | None
    entropy: float | None
    group: int | None
    complexity: Complexity | None
    doubt: float | None = Field(description=_DOUBT)
    unlike_training: bool | None = Field(
        description="Null if it was trained on, or if too few slides were."
    )


class RoundMap(Output):
    """The t-SNE map, as one list for each property."""

    slide_id: list[UUID]
    x: list[float]
    y: list[float]
    label: list[str | None]
    prediction: list[str | None]
    complexity: list[Complexity | None]
    decision: list[Decision | None]


class PseudoLabelRow(_AboutSlide):
    pseudo_label: str
    confidence: float
    round: int = Field(description="Whose model gave it.")
    from_pool: bool
    goal: int | None = Field(description="The goal that accepted it as a final label.")
    created_at: datetime
    ended_at: datetime | None = Field(description="When a reading or a later round ended it.")
    question: str


class PoolRow(_AboutSlide):
    flagged_label: str
    reason: str
    round: int
    entered_at: datetime
    exited_at: datetime | None
    exit_round: int | None
    exit_reason: PoolExit | None
    rank: int = Field(description="Among its round's flags, from 1.")
    doubt: float | None = Field(description=_DOUBT)
    question: str

    @model_validator(mode="before")
    @classmethod
    def _give_reason(cls, row: dict[str, Any]) -> dict[str, Any]:
        grounds = (row[name] for name in ("rank", "doubt", "rival", "complexity", "loss"))
        return row | {"reason": flag_reason(*grounds)}
