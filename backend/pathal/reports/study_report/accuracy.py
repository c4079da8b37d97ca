"""The model against people on the test set, per slide and per patient."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from pathal.core import metrics
from pathal.core.labels import LabelScheme, class_names
from pathal.platform.database import Session
from pathal.reports.about_model import score_table
from pathal.reports.dashboard.review_yield import wilson_rate
from pathal.reports.html.page import Section, Table
from pathal.reports.study_report.figures import MAX_CLASSES_DRAWN, confusion_matrices
from pathal.reports.wording import NOTHING, estimate
from pathal.study.models.labels import SlideLabel
from pathal.study.models.rounds import Round, RoundSlide
from pathal.study.models.slides import Slide

Integers = NDArray[np.int64]

_INTERVALS = (
    "Intervals are 95%, from 1,000 seeded resamples of whole patients. With few patients they are "
    "too narrow. † marks a share of 0 or 1, which resampling cannot vary: its interval is "
    "Wilson's, with each patient counted once."
)
_PATIENT_RULES = {
    "isup": "A patient's grade is the highest grade group among their scored slides, taken for "
    "people and for the model separately. It is not a global Gleason score.",
    "ordinal": "A patient's grade is the highest among their scored slides, taken for people and "
    "for the model separately.",
    "nominal": "Unordered classes give a patient no single grade. A patient is positive for a "
    "class if any of their scored slides has it, for people and for the model separately.",
}
_POSITIVE_RULES = {
    "isup": "Positive means at or above the row's grade group, so the first row is cancer against "
    "benign.",
    "ordinal": "Positive means at or above the row's grade.",
    "nominal": "Positive means the row's class, against all the others.",
}


class Cases(NamedTuple):
    """Slides or patients, with the people's class and the model's."""

    truth: Integers
    predicted: Integers
    patient: Integers

    def highest_of_each_patient(self) -> Self:
        patients, of_slide = np.unique(self.patient, return_inverse=True)
        truth, predicted = np.zeros((2, len(patients)), dtype=np.int64)
        np.maximum.at(truth, of_slide, self.truth)
        np.maximum.at(predicted, of_slide, self.predicted)
        return type(self)(truth, predicted, patients)

    def positive(self, index: int, scheme: LabelScheme) -> Self:
        test = np.greater_equal if scheme.ordered else np.equal
        truth, predicted = (test(labels, index).astype(np.int64) for labels in self[:2])
        return type(self)(truth, predicted, self.patient)

    def confusion(self, class_count: int) -> metrics.Confusion:
        return metrics.confusion_matrix(self.truth, self.predicted, class_count)


def accuracy_sections(session: Session, round_: Round) -> Iterator[Section]:
    """The labels are those that the round knew, so the figures agree with its own score."""
    assert round_.metrics is not None
    scheme, test = round_.scheme, round_.metrics.test
    held_out = session.execute(
        select(RoundSlide.label, RoundSlide.prediction, SlideLabel.label.label("now"))
        .add_columns(Slide.patient_id.label("patient"))
        .join_from(RoundSlide, Slide)
        .outerjoin(SlideLabel, SlideLabel.of(round_.question))
        .where(RoundSlide.round_id == round_.id, RoundSlide.standing == "held_out")
    ).all()
    scored = [
        (scheme.classes.index(slide.label), scheme.classes.index(slide.prediction), slide.patient)
        for slide in held_out
        if slide.label
    ]
    title, text = f"Round {round_.number}'s model on the test set", test.describe()
    if not round_.question.is_first:
        title += f": {round_.question.title}"
    names = round_.names_now
    if changed := sum(names.get(slide.label) != slide.now for slide in held_out):
        text += f" Test labels given or changed since, which the next round will use: {changed:,}."
    if test.score and (erased := test.score.slides - len(scored)):
        text += f" Scored slides erased since, and so left out of the agreement below: {erased:,}."
    if not scored:
        yield Section(title, text)
        return
    slides = Cases(*np.array(scored).T)
    has_patients = test.without_patient_id < test.slides
    units = {"Per slide": slides}
    if has_patients and scheme.ordered:
        units["Per patient"] = slides.highest_of_each_patient()
    count = len(scheme.classes)
    matrices = {unit: cases.confusion(count) for unit, cases in units.items()}
    yield Section(
        title,
        text,
        confusion_matrices(matrices, class_names(scheme)) if count <= MAX_CLASSES_DRAWN else None,
        [
            _agreement(units, scheme),
            *(score_table(test) if test.by_site or test.by_scanner else []),
        ],
        [
            _PATIENT_RULES[scheme.kind] if has_patients else "No test slide has a patient id.",
            "The reference is people's labels. No test slide was trained on or pseudo-labelled.",
            _INTERVALS,
        ],
    )
    yield Section(
        "Sensitivity and specificity",
        f"{_POSITIVE_RULES[scheme.kind]} The model's answer is its label: no threshold was fitted. "
        f"The slides are those above. {test.describe()}",
        tables=[
            _detection(slides, scheme, per_patient=per_patient)
            for per_patient in ((False, True) if has_patients else (False,))
        ],
    )


def _agreement(units: dict[str, Cases], scheme: LabelScheme) -> Table:
    count = len(scheme.classes)
    rows = [["Number", *(f"{len(cases.truth):,}" for cases in units.values())]]
    if scheme.ordered:
        weighted = (_kappa(cases, count, quadratic=True) for cases in units.values())
        rows.append(["Quadratic weighted kappa", *weighted])
    rows.append(["Cohen's kappa", *(_kappa(cases, count) for cases in units.values())])
    exact = (_share(cases, count, None) for cases in units.values())
    rows.append(["Accuracy (the same label)", *exact])
    return Table(["Agreement with people", *units], rows)


def _detection(slides: Cases, scheme: LabelScheme, *, per_patient: bool) -> Table:
    rows = []
    for index, name in list(enumerate(class_names(scheme)))[scheme.ordered :]:
        cases = slides.positive(index, scheme)
        cases = cases.highest_of_each_patient() if per_patient else cases
        (true_negatives, false_positives), (missed, found) = cases.confusion(2).tolist()
        rows.append(
            [
                f"≥ {name}" if scheme.ordered else name,
                f"{found:,}/{found + missed:,}",
                _share(cases, 2, of_class=1),
                f"{true_negatives:,}/{true_negatives + false_positives:,}",
                _share(cases, 2, of_class=0),
                _kappa(cases, 2),
            ]
        )
    unit = "Per patient" if per_patient else "Per slide"
    return Table([unit, "Found", "Sensitivity", "Cleared", "Specificity", "Cohen's kappa"], rows)


def _kappa(cases: Cases, class_count: int, *, quadratic: bool = False) -> str:
    kappa = partial(metrics.kappa, quadratic=quadratic)
    if (value := kappa(cases.confusion(class_count))) is None:
        return NOTHING
    low, high = metrics.bootstrap_interval(kappa, *cases, class_count) or (None, None)
    return estimate(value, low, high)


def _share(cases: Cases, class_count: int, of_class: int | None) -> str:
    """How many the model gets right, of all cases or of those that people gave one class."""

    def share(confusion: metrics.Confusion) -> float | None:
        if of_class is None:
            return metrics.accuracy(confusion)
        row = confusion[of_class].tolist()
        return float(row[of_class] / sum(row)) if any(row) else None

    if (value := share(cases.confusion(class_count))) is None:
        return NOTHING
    if value in (0, 1):
        counted = cases.patient if of_class is None else cases.patient[cases.truth == of_class]
        patients = len(np.unique(counted))
        rate = wilson_rate(int(value) * patients, patients)
        return f"{estimate(value, rate.low, rate.high)}†"
    low, high = metrics.bootstrap_interval(share, *cases, class_count) or (None, None)
    return estimate(value, low, high)
