from collections.abc import Iterator

from pathal.platform.database import Session
from pathal.reports.areas import FigureAgreement, areas_view
from pathal.reports.html.page import Section, Table
from pathal.reports.wording import NOTHING, counts
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Split

_HEADER = (
    "Figure",
    "Slides",
    "Not measured",
    "Mean difference",
    "95% limits of agreement",
    "Mean absolute difference",
    "Lin's concordance",
)


def area_sections(session: Session, round_: Round) -> Iterator[Section]:
    view = areas_view(session, round_.project, round_)
    if view and (rows := [_row(each) for each in view.agreement if each.slides + each.unmeasured]):
        yield Section(
            "The model's measurements against the readers'",
            "A difference is the model's figure less the readers'. The model learnt from the "
            "training slides' grades and marks, but from none of these figures.",
            tables=[Table(_HEADER, rows)],
        )


def _row(agreement: FigureAgreement) -> list[str]:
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
