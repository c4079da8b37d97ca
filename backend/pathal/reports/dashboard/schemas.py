from pydantic import Field

from pathal.core.label_errors import LabelErrors
from pathal.core.schemas import Output
from pathal.study.models.labels import LabelSource, LabelState
from pathal.study.models.slides import SlideState, Split


class PoolFlow(Output):
    """Exits count towards the round that returned the slide, or the last one before it left."""

    round: int
    entered: int
    returned_original: int
    returned_pseudo: int
    reviewed: int
    relabelled: int


class Overview(Output):
    slides: dict[SlideState, int]
    without_image: int = Field(description="Slides that have only features, and cannot be read.")
    waiting_for_encoding: int
    encoding_jobs: int = Field(description="Queued or running.")
    with_findings: int
    patients: int
    slides_without_patient_id: int
    # These four count ready slides only, and the last three the first question.
    splits: dict[Split, int]
    label_states: dict[LabelState, int]
    label_sources: dict[LabelSource, int]
    labels: dict[str, int]
    queued_for_grading: int
    queued_for_review: int
    pseudo_labels: int
    in_noisy_pool: int
    pool_flow: list[PoolFlow]
    live_workers: int


class Agreement(Output):
    """Quadratic weighted kappa for ordered labels, else Cohen's. The interval is 95%."""

    pairs: int
    kappa: float | None
    low: float | None
    high: float | None
    exact: float | None = Field(description="The share of pairs with the same label.")


class ReaderPair(Agreement):
    readers: tuple[str, str]


class ReaderProgress(Output):
    name: str
    graded: int
    deferred: int
    other_outcomes: int
    verdicts: int
    mean_seconds: float | None


class Readers(Output):
    """Agreement uses only the first, blind readings of the random double-read share."""

    progress: list[ReaderProgress]
    agreement: Agreement
    pairs: list[ReaderPair]


class Rate(Output):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class ReviewYield(Output):
    reviewed: int
    corrected: int
    excluded: int
    rate: Rate | None = Field(description="Corrected, of those reviewed and not excluded.")


class LastAudit(Output):
    round: int
    errors: LabelErrors
    text: str


class ReviewSummary(Output):
    flagged: ReviewYield
    controls: ReviewYield
    held_out: ReviewYield = Field(description="Test and sealed labels, drawn at random.")
    disputes_settled: int
    audit: LastAudit | None = Field(
        description="The model's own estimate, from the last round of `auto` that flagged labels."
    )
    error_rate: Rate | None = Field(
        description="The estimated share of training labels that were wrong before review. Null "
        "until a round's flags, and some of its controls, have verdicts."
    )
