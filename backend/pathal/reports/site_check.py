"""A round's evaluation, and whether its model may have learnt a site and not the diagnosis."""

from pydantic import Field

from pathal.core.evaluation.schemas import Evaluation, Probing
from pathal.core.schemas import Output
from pathal.platform.database import Session
from pathal.reports.evaluation.tables import warning_about
from pathal.study.models.rounds import Round
from pathal.study.rounds.held_out import evaluation_of, probe_training_slides, scored_test_slides

# With a wider interval within groups, the test set cannot clear the model.
WIDEST_CLEARING = 0.2


class SiteWarning(Output):
    column: str
    text: str


class RoundEvaluation(Output):
    test: Evaluation | None = Field(description="Null without graded test slides.")
    training: Probing | None = Field(
        description="Null without a column to compare, under 20 labels, or from release 0.1."
    )
    warnings: list[SiteWarning]


def evaluate_round(session: Session, round_: Round) -> RoundEvaluation:
    if round_.folder is None:
        return RoundEvaluation(test=None, training=None, warnings=[])
    test = evaluation_of(session, scored_test_slides(session, round_))
    training = probe_training_slides(session, round_)
    return RoundEvaluation(test=test, training=training, warnings=site_warnings(test, training))


def site_warnings(test: Evaluation | None, training: Probing | None) -> list[SiteWarning]:
    """The model's own test score decides. Where it is too small to, the probe does."""
    texts, cleared = {}, set()
    for part in test.breakdowns if test else ():
        assert test is not None
        within = part.auroc_within
        if part.confounded:
            texts[part.column] = warning_about(part, test.scores, "On the test slides")
        elif within and (within.high or 1) - (within.low or 0) <= WIDEST_CLEARING:
            cleared.add(part.column)
    for part in (each.seen for each in training.columns) if training else ():
        assert training is not None
        if part.confounded and part.column not in cleared:
            text = warning_about(part, training.scores, "On the training slides", "a linear probe")
            texts.setdefault(part.column, text)
    return [SiteWarning(column=column, text=text) for column, text in texts.items()]
