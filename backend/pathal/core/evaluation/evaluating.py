from collections.abc import Sequence
from functools import partial

import numpy as np

from pathal.core import intervals
from pathal.core.evaluation.answers import Answers, Cut
from pathal.core.evaluation.groups import Columns, breakdown, groupings, scores_of
from pathal.core.evaluation.ranking import auroc, roc_curve
from pathal.core.evaluation.reliability import reliability
from pathal.core.evaluation.schemas import Detection, Evaluation, LabelAgreement, Level, Proportion
from pathal.core.intervals import Flags, Integers
from pathal.core.metrics import confusion_matrix, kappa_estimate


def evaluate(answers: Answers, columns: Columns) -> Evaluation:
    """Score one or more slides. `columns` has each slide's value under `SITE`, `SCANNER` or any
    other heading. One with nothing to compare is passed over.
    """
    patient = answers.patient
    return Evaluation(
        scheme=answers.scheme,
        patients=answers.patients,
        scores=scores_of(answers),
        per_slide=_level(answers, answers.cuts, patient),
        per_patient=_per_patient(answers) if answers.patients < len(answers) else None,
        reliability=[
            reliability(cut.name, cut.truth, cut.chance, patient)
            for cut in answers.cuts
            if cut.chance is not None
        ],
        breakdowns=[
            breakdown(heading, grouping, answers)
            for heading, grouping in groupings(columns, patient).items()
        ],
    )


def _per_patient(slides: Answers) -> Level:
    """A patient has the highest grade and probability, and every class, of any of their slides."""
    highest = partial(intervals.highest_by, slides.patient)
    each = np.arange(slides.patients)
    cuts = [
        Cut(name, highest(truth), highest(predicted), None if chance is None else highest(chance))
        for name, truth, predicted, chance in slides.cuts
    ]
    grades = Answers(slides.scheme, highest(slides.truth), highest(slides.predicted), None, each)
    return _level(grades if slides.scheme.ordered else None, cuts, each)


def _level(answers: Answers | None, cuts: Sequence[Cut], patient: Integers) -> Level:
    return Level(
        count=len(patient),
        agreement=None if answers is None else _agreement(answers),
        detections=[_detection(cut, patient) for cut in cuts],
    )


def _agreement(answers: Answers) -> LabelAgreement:
    truth, predicted, patient = answers.truth, answers.predicted, answers.patient
    count, scores = len(answers.scheme.classes), scores_of(answers)
    return LabelAgreement(
        confusion=confusion_matrix(truth, predicted, count).tolist(),
        quadratic_kappa=scores.score if answers.scheme.ordered else None,
        kappa=kappa_estimate(truth, predicted, patient, count, quadratic=False),
        accuracy=intervals.mean(truth == predicted, patient),
        balanced_accuracy=scores.balanced_accuracy,
    )


def _detection(cut: Cut, patient: Integers) -> Detection:
    # Where all are positive, or none is, predictive values and kappa owe nothing to the model.
    is_mixed = 0 < int(cut.truth.sum()) < len(cut.truth)
    kappa = kappa_estimate(cut.truth, cut.predicted, patient, 2, quadratic=False)

    def right_among(rows: Flags, *, means_something: bool = True) -> Proportion:
        right = (cut.truth == cut.predicted)[rows]
        found = intervals.mean(right, patient[rows]) if rows.any() and means_something else None
        return Proportion(count=right.sum(), of=len(right), estimate=found)

    return Detection(
        name=cut.name,
        sensitivity=right_among(cut.truth),
        specificity=right_among(~cut.truth),
        positive_predictive_value=right_among(cut.predicted, means_something=is_mixed),
        negative_predictive_value=right_among(~cut.predicted, means_something=is_mixed),
        kappa=kappa if is_mixed else None,
        auroc=auroc([cut], patient),
        roc=roc_curve(cut),
    )
