"""What an evaluation finds. Intervals are 95% and respect patients. Null means undefined."""

from pydantic import Field

from pathal.core.intervals import Estimate
from pathal.core.labels import LabelScheme
from pathal.core.schemas import Output


class Proportion(Output):
    count: int
    of: int
    estimate: Estimate | None


class Detection(Output):
    """Of a class against the others, or of a grade and those above it."""

    name: str
    sensitivity: Proportion
    specificity: Proportion
    positive_predictive_value: Proportion
    negative_predictive_value: Proportion
    kappa: Estimate | None
    auroc: Estimate | None
    roc: list[list[float]] = Field(description="1 - specificity, and sensitivity.")


class Band(Output):
    predicted: float = Field(description="The mean probability.")
    observed: Estimate


class Reliability(Output):
    """Whether the probabilities of one of the detections mean what they say."""

    name: str
    overall: Band
    bands: list[Band]
    slope: Estimate | None = Field(description="Below 1, the probabilities are too extreme.")
    brier: Estimate


class LabelAgreement(Output):
    confusion: list[list[int]] = Field(description="A row for each of people's classes.")
    quadratic_kappa: Estimate | None
    kappa: Estimate | None
    accuracy: Estimate
    balanced_accuracy: Estimate | None


class Level(Output):
    """With the slide, or the patient, as the unit."""

    count: int
    agreement: LabelAgreement | None = Field(description="A patient has no one unordered class.")
    detections: list[Detection]


class Scores(Output):
    score: Estimate | None = Field(description="QWK for ordered labels, else accuracy.")
    balanced_accuracy: Estimate | None = Field(description="Null with one class.")
    auroc: Estimate | None = Field(description="The mean over the detections that have one.")


class GroupScores(Output):
    name: str
    folded: bool = Field(description="It stands for the groups that have no row of their own.")
    patients: int
    labels: list[int] = Field(description="The slides of each class.")
    scores: Scores


class Breakdown(Output):
    """By site, scanner or another column."""

    column: str
    groups: list[GroupScores] = Field(description="Small ones are folded into one.")
    alone: Scores = Field(description="Of guessing the label from the group, cross-validated.")
    auroc_within: Estimate | None = Field(description="Over pairs of slides from one group.")
    confounded: bool = Field(
        description="The group tells the label, and the AUROC falls within groups."
    )


class Evaluation(Output):
    scheme: LabelScheme
    patients: int
    scores: Scores
    per_slide: Level
    per_patient: Level | None = Field(description="Null if no patient has two slides.")
    reliability: list[Reliability]
    breakdowns: list[Breakdown]


class ProbedColumn(Output):
    seen: Breakdown = Field(description="With only the slide's patient's fold left out.")
    left_out: list[Scores] = Field(description="For each of those groups, never trained on it.")
    left_out_auroc_within: Estimate | None


class Probing(Output):
    """The scores of a linear stand-in for the model, on labelled training slides."""

    slides: int = Field(description="All of them, or those of a random sample of patients.")
    scores: Scores
    columns: list[ProbedColumn]
