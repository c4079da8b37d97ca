"""The model against people, on the test set, on the sealed set, and in its measurements."""

from collections.abc import Iterator

from sqlalchemy import select

from pathal.core.evaluation import Evaluation
from pathal.platform.database import Session
from pathal.platform.models.projects import Project
from pathal.reports.about_model import sealed_text
from pathal.reports.areas import FigureAgreement, areas_view
from pathal.reports.evaluation.sections import evaluation_sections
from pathal.reports.html.page import Section, Table
from pathal.reports.wording import NOTHING, counts
from pathal.study.models.labels import SlideLabel
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.samples import SealedScore
from pathal.study.models.scores import HeldOutResult
from pathal.study.models.slides import Slide, Split
from pathal.study.rounds.held_out import HELD_OUT

_AREA_HEADER = (
    "Figure",
    "Slides",
    "Not measured",
    "Mean difference",
    "95% limits of agreement",
    "Mean absolute difference",
    "Lin's concordance",
)


def accuracy_sections(session: Session, round_: Round, found: Evaluation | None) -> list[Section]:
    """The labels are those that the round knew, so the figures agree with its own score."""
    assert round_.metrics is not None
    test = round_.metrics.test
    title, text = f"Round {round_.number}'s model on the test set", test.describe()
    if not round_.question.is_first:
        title += f": {round_.question.title}"
    if changed := _changed_labels(session, round_):
        text += f" Test labels given or changed since, which only later rounds use: {changed:,}."
    return _sections(title, text, test, found)


def sealed_sections(
    session: Session, project: Project, round_: Round | None, found: Evaluation | None
) -> list[Section]:
    """Empty for a project without a sealed set."""
    if not (text := sealed_text(session, project, round_)):
        return []
    score = session.get(SealedScore, project.id)
    if not (round_ and score and score.result and score.round_id == round_.id):
        return [Section("Sealed set", text)]
    title = f"Round {round_.number}'s model on the sealed set"
    return _sections(title, text, score.result, found)


def _sections(title: str, text: str, own: HeldOutResult, found: Evaluation | None) -> list[Section]:
    if own.score and (gone := own.score.slides - (found.per_slide.count if found else 0)):
        text += (
            " Scored slides that were erased since, or whose answers were not kept, and that the "
            f"tables therefore leave out: {gone:,}."
        )
    return evaluation_sections(title, text, found) if found else [Section(title, text)]


def _changed_labels(session: Session, round_: Round) -> int:
    labels = session.execute(
        select(RoundSlide.label, SlideLabel.label)
        .join_from(RoundSlide, Slide)
        .outerjoin(SlideLabel, SlideLabel.of(round_.question))
        .where(RoundSlide.round_id == round_.id, RoundSlide.standing == HELD_OUT)
    )
    names = round_.names_now
    return sum((then and names[then]) != now for then, now in labels)


def area_sections(session: Session, round_: Round) -> Iterator[Section]:
    view = areas_view(session, round_.project, round_)
    if view and (
        rows := [_area_row(each) for each in view.agreement if each.slides + each.unmeasured]
    ):
        yield Section(
            "The model's measurements against the readers'",
            "A difference is the model's figure less the readers'. The model learnt from the "
            "training slides' grades and marks, but from none of these figures.",
            tables=[Table(_AREA_HEADER, rows)],
        )


def _area_row(agreement: FigureAgreement) -> list[str]:
    unit = f" ({agreement.unit})" if agreement.unit else ""
    side = "test set" if agreement.split == Split.TEST else "training slides"
    start = counts(f"{agreement.title}{unit}, {side}", agreement.slides, agreement.unmeasured)
    if (own := agreement.closeness) is None:
        return [*start, *[NOTHING] * 4]
    return [
        *start,
        f"{own.mean_difference:+.1f}",
        f"{own.low:+.1f} to {own.high:+.1f}",
        f"{own.mean_absolute_difference:.1f}",
        NOTHING if own.concordance is None else f"{own.concordance:.2f}",
    ]
