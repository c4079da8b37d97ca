from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from pathal.core.areas.schemas import Areas
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.evaluation import Evaluation
from pathal.core.metrics import Score
from pathal.core.schemas import Id, Input, Line, Output
from pathal.platform.jobs.schemas import JobRow
from pathal.sources.manifests.schemas import CohortOptions

MAX_SLIDES = 200_000
# Of slides like the training set, a few in a hundred are flagged all the same.
SHIFTED_SHARE, MIN_SHIFTED_SLIDES = 0.15, 5

Tally = Counter[tuple[str | None, bool | None]]  # By `model_label` and `unlike_training`.


class PredictionRequest(Input):
    round: Id | None = Field(default=None, description="Unset: the last that has a model.")
    folder: Line | None = Field(default=None, description="A folder on the server.")
    manifest: Line | None = Field(default=None, description="Absolute, or within the folder.")
    files: list[Line] = Field(
        default=[], max_length=MAX_SLIDES, description="Only these, of the folder's slides."
    )
    features: Line | None = Field(
        default=None, description="For a model that was trained on the lab's own features."
    )
    options: CohortOptions = Field(default_factory=CohortOptions)

    @model_validator(mode="after")
    def _names_slides(self) -> Self:
        if not (self.folder or self.manifest or self.features):
            raise PathalError("Give a folder of slides, a manifest or features.")
        if self.files and (self.manifest or not self.folder):
            raise PathalError("A list of files needs their folder, and takes no manifest.")
        return self

    def locate(self, name: str) -> Path:
        return Path(self.folder or "", name)


def storable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


_Text = Annotated[str, AfterValidator(storable)]


class PredictedSlide(Output):
    """It has either the model's grade or a problem."""

    file: _Text | None
    patient: _Text | None = None
    model_label: str | None = None
    model_confidence: float | None = Field(default=None, description="That label's probability.")
    problem: _Text | None = None
    warnings: str | None = Field(default=None, description="Quality findings that did not block.")
    row: int | None = Field(default=None, description="In the manifest.")
    probabilities: dict[str, float] = Field(default_factory=dict)
    model_areas: Areas | None = Field(default=None, description="From a model that makes a map.")
    unlike_training: bool | None = Field(
        default=None, description="Null from a model that had too few labels to tell."
    )
    label: str | None = Field(default=None, description="The manifest's.")
    groups: dict[str, str] | None = Field(default=None, exclude=True)  # To divide a score by.


class PredictionSummary(Output):
    graded: int
    problems: int
    labels: dict[str, int] = Field(description="How many slides the model gave each label.")
    unlike_training: int | None = Field(description="Graded slides that the model is not used to.")
    notes: list[str]

    @classmethod
    def of(cls, context: "PredictionContext", answers: Tally) -> Self:
        labels, unlike = Counter[str | None](), Counter[bool | None]()
        for (label, is_unlike), count in answers.items():
            labels[label] += count
            unlike[is_unlike] += count
        graded = labels.total() - labels[None]
        return cls(
            graded=graded,
            problems=labels[None],
            labels={name: labels[name] for name in context.classes},
            unlike_training=unlike[True] if unlike[True] or unlike[False] else None,
            notes=[*context.notes, *filter(None, [_caution(unlike[True], graded)])],
        )


def _caution(unlike: int, graded: int) -> str | None:
    if unlike < max(MIN_SHIFTED_SLIDES, SHIFTED_SHARE * graded):
        return None
    return (
        f"{unlike:,} of the {graded:,} slides are unlike those that the model was trained on, so "
        "the cohort may differ in stain, scanner or tissue. The test score may not hold for it. "
        "Have a sample of it read, and score the model on that."
    )


class PredictionContext(Output):
    """A finished job's result. Its rows have a table of their own."""

    classes: list[str]
    notes: list[str]


class PredictionResult(Output):
    summary: PredictionSummary
    slides: list[PredictedSlide]

    @classmethod
    def of(cls, context: PredictionContext, slides: Sequence[PredictedSlide]) -> Self:
        """Problems come first."""
        answers = Counter((slide.model_label, slide.unlike_training) for slide in slides)
        return cls(
            summary=PredictionSummary.of(context, answers),
            slides=sorted(slides, key=lambda slide: (not slide.problem, slide.row or 0)),
        )


class PredictionScores(Output):
    """The model's grades against the manifest's labels."""

    score: Score | None = Field(description="Null without labels, or where QWK is undefined.")
    evaluation: Evaluation | None = Field(description="Null without labels.")
    notes: list[str]


class PredictionView(JobRow):
    round: int
    source: str = Field(description="The manifest, folder or features that were named.")
    summary: PredictionSummary | None


def require_fitting_input(trained_on: EncodingSpec | None, request: PredictionRequest) -> None:
    if trained_on is None and not request.features:
        raise PathalError(
            "This model was trained on the lab's own features. Give the new slides' features, "
            "extracted in the same way."
        )
    if trained_on is not None and request.features:
        raise PathalError(
            f"This model encodes slides itself, with {trained_on.encoder}. Leave the features out."
        )
