"""The questions beside the label."""

from collections.abc import Iterator

from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.dashboard.questions import QuestionProgress, question_progress
from pathal.reports.html.page import Section, Table
from pathal.reports.wording import NOTHING, counts, estimate


def question_sections(session: Session, project: Project) -> Iterator[Section]:
    """None until a further question has an answer."""
    asked = [
        each for each in question_progress(session, project)[1:] if each.answered or each.disputed
    ]
    if asked:
        header = ["Question", "Answered", "Disputed", "Pairs", "Agreement (95% interval)"]
        yield Section(
            "Further questions",
            "Agreement is between first, blind readings of a random share of the queue: Cohen's "
            "kappa for classes, weighted quadratically for grades, and Lin's concordance for "
            "numbers. A case counts once. Later rounds' answers are counted too.",
            tables=[Table(header, list(map(_row, asked)))],
        )


def _row(question: QuestionProgress) -> list[str]:
    pairs, figure = 0, NOTHING
    if classes := question.agreement:
        pairs, figure = classes.pairs, estimate(classes.kappa, classes.low, classes.high)
    if numbers := question.number_agreement:
        pairs, figure = numbers.pairs, estimate(numbers.concordance, numbers.low, numbers.high)
    name = f"{question.title} ({question.subject}s)"
    return [*counts(name, question.answered, question.disputed, pairs), figure]
