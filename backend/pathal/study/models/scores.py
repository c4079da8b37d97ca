"""What a finished round reports."""

from pydantic import Field

from pathal.core.label_errors import LabelErrors
from pathal.core.metrics import Calibration, Score
from pathal.core.schemas import Output


class HeldOutResult(Output):
    """A model's score on held-out slides, with all that the score leaves out."""

    score: Score | None = Field(description="Null without a model or enough graded slides.")
    slides: int
    unread: int
    disputed: int
    excluded: int
    without_patient_id: int = Field(description="If above 0, the score may be optimistic.")
    by_site: dict[str, Score]
    by_scanner: dict[str, Score]
    calibration: Calibration | None = Field(
        default=None, description="Null without a model, or under 20 graded slides."
    )

    def describe(self) -> str:
        left_out = f"{self.unread} unread, {self.disputed} disputed and {self.excluded} excluded"
        if (score := self.score) is None:
            return f"No score yet. Of {self.slides} held-out slides there are {left_out}."
        caution = " Without patient ids it may be optimistic." if self.without_patient_id else ""
        interval = f"95% interval {score.low:.3f} to {score.high:.3f}"
        return (
            f"{'QWK' if score.metric == 'qwk' else 'Accuracy'} {score.value:.3f} "
            f"({interval if score.low < score.high else 'no interval'}) on {score.slides} "
            f"held-out slides, with {left_out}.{caution}"
        )


class RoundMetrics(Output):
    test: HeldOutResult
    training_slides: int = Field(description="The training set, labelled or not.")
    labels_used: int = Field(description="People's labels that the model was trained on.")
    pseudo_labels_used: int
    readings_used: int = Field(description="Answers on training slides, imported labels included.")
    informative: int
    confident: int
    noisy: int
    returned: int = Field(description="Slides that left the noisy pool.")
    dropped: int = Field(description="Decisions about slides that changed while the round ran.")
    held_out_queued: int
    controls: int
    seconds: float
    marks_help: bool = Field(default=True, description="Readers are still asked to point.")
    label_errors: LabelErrors | None = Field(
        default=None, description="The model's own estimate, if `auto` flagged any label."
    )
