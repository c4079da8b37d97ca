"""An outside cohort's score, with the tables and figures that the test set has."""

from pathal.core.errors import ConflictError
from pathal.reports.evaluation.sections import evaluation_sections
from pathal.reports.html.page import Section, render_page
from pathal.study.predictions.schemas import PredictionScores, PredictionSummary


def prediction_report(model: str, summary: PredictionSummary, scores: PredictionScores) -> str:
    """It names no patient or file. `model` says which one has graded."""
    if scores.evaluation is None:
        raise ConflictError(
            " ".join(["There is no score: no slide has both a grade and a label.", *scores.notes])
        )
    unlike = summary.unlike_training
    cohort = Section(
        "The cohort",
        f"Slides graded: {summary.graded:,}. With a problem, and so not graded: "
        f"{summary.problems:,}. Unlike the slides that the model was trained on: "
        f"{'this model cannot tell' if unlike is None else f'{unlike:,}'}.",
        points=scores.notes,
    )
    text = "The labels are the manifest's. The model was not fitted or tuned on this cohort."
    sections = evaluation_sections("The model against the labels", text, scores.evaluation)
    return render_page("Score on an outside cohort", f"Graded by {model}.", [cohort, *sections])
