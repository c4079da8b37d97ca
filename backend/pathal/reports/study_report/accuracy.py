"""The model against people on the test set."""

from sqlalchemy import select

from pathal.platform.database import Session
from pathal.reports.evaluation.sections import evaluation_sections
from pathal.reports.html.page import Section
from pathal.study.models.labels import SlideLabel
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Slide
from pathal.study.rounds.held_out import HELD_OUT, evaluation_of, scored_test_slides


def accuracy_sections(session: Session, round_: Round) -> list[Section]:
    """The labels are those that the round knew, so the figures agree with its own score."""
    assert round_.metrics is not None
    test, scored = round_.metrics.test, scored_test_slides(session, round_)
    title, text = f"Round {round_.number}'s model on the test set", test.describe()
    if not round_.question.is_first:
        title += f": {round_.question.title}"
    if changed := _changed_labels(session, round_):
        text += f" Test labels given or changed since, which the next round will use: {changed:,}."
    if test.score and (erased := test.score.slides - (len(scored.answers) if scored else 0)):
        text += f" Scored slides erased since, and so left out of all that follows: {erased:,}."
    if (found := evaluation_of(session, round_, scored)) is None:
        return [Section(title, text)]
    text += " The reference is people's labels. No test slide was trained on or pseudo-labelled."
    return evaluation_sections(title, text, found)


def _changed_labels(session: Session, round_: Round) -> int:
    labels = session.execute(
        select(RoundSlide.label, SlideLabel.label)
        .join_from(RoundSlide, Slide)
        .outerjoin(SlideLabel, SlideLabel.of(round_.question))
        .where(RoundSlide.round_id == round_.id, RoundSlide.standing == HELD_OUT)
    )
    names = round_.names_now
    return sum((then and names[then]) != now for then, now in labels)
