import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logit, softmax
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from pathal.core.evaluation import Answers, Evaluation, evaluate
from pathal.core.evaluation.ranking import _area
from pathal.core.labels import LabelScheme
from pathal.reports.evaluation.sections import evaluation_sections

CLASSES = LabelScheme.from_text("a,b,c")
GRADES = LabelScheme.from_text("a,b,c", ordinal=True)


def answers_of(scheme, slides=180, slides_a_patient=1):
    rng = np.random.default_rng(0)
    truth = rng.choice(3, slides, p=[0.5, 0.3, 0.2])
    chances = softmax(1.5 * np.eye(3)[truth] + rng.normal(size=(slides, 3)), axis=1)
    patients = np.arange(slides) // slides_a_patient
    return Answers.of(scheme, truth, chances.argmax(axis=1), chances, patients)


@pytest.mark.parametrize("scheme", [CLASSES, GRADES])
def test_each_statistic_is_scikit_learns_or_scipys(scheme):
    answers = answers_of(scheme)
    found = evaluate(answers, {})
    labels, agreement = (answers.truth, answers.predicted), found.per_slide.agreement
    assert agreement.confusion == reference.confusion_matrix(*labels).tolist()
    assert agreement.accuracy.value == pytest.approx(reference.accuracy_score(*labels))
    assert agreement.kappa.value == pytest.approx(reference.cohen_kappa_score(*labels))
    balanced = reference.balanced_accuracy_score(*labels)
    assert agreement.balanced_accuracy.value == pytest.approx(balanced)
    if scheme.ordered:
        weighted = reference.cohen_kappa_score(*labels, weights="quadratic")
        assert agreement.quadratic_kappa.value == pytest.approx(weighted)
    else:
        mean = reference.roc_auc_score(answers.truth, answers.probabilities, multi_class="ovr")
        assert found.scores.auroc.value == pytest.approx(mean)

    detection, calibration = found.per_slide.detections[-2], found.reliability[-2]
    positive = [1, 2] if scheme.ordered else [1]
    truth, said = (np.isin(each, positive) for each in labels)
    chance = answers.probabilities[:, positive].sum(axis=1)
    (npv, ppv), (specificity, sensitivity), *_ = reference.precision_recall_fscore_support(
        truth, said
    )
    for share, expected in (
        (detection.sensitivity, sensitivity),
        (detection.specificity, specificity),
        (detection.positive_predictive_value, ppv),
        (detection.negative_predictive_value, npv),
    ):
        wilson = stats.binomtest(share.count, share.of).proportion_ci(method="wilson")
        assert list(dict(share.estimate).values()) == pytest.approx([expected, *wilson])
    assert detection.auroc.value == pytest.approx(reference.roc_auc_score(truth, chance))
    curve = reference.roc_curve(truth, chance, drop_intermediate=False)[:2]
    assert pytest.approx(np.array(curve), abs=1e-5) == np.array(detection.roc).T
    assert calibration.brier.value == pytest.approx(reference.brier_score_loss(truth, chance))
    fitted = LogisticRegression(C=np.inf, tol=1e-9).fit(logit(chance)[:, None], truth)
    assert calibration.slope.value == pytest.approx(fitted.coef_.item(), abs=1e-4)
    bands = [(band.observed.value, band.predicted) for band in calibration.bands]
    expected = calibration_curve(truth, chance, n_bins=9, strategy="quantile")
    assert pytest.approx(np.array(expected)) == np.array(bands).T


def test_the_auroc_within_groups_and_without_each_patient_is_mann_and_whitneys():
    rng = np.random.default_rng(0)
    positive, chance = rng.random(90) < 0.4, rng.integers(5, size=90) / 4
    patient, group = np.arange(90) // 6, rng.integers(3, size=90)

    def expected(kept):
        parts = [[chance[kept & (group == g) & s] for s in (positive, ~positive)] for g in range(3)]
        wins = sum(stats.mannwhitneyu(*part).statistic for part in parts)
        return wins / sum(len(ill) * len(well) for ill, well in parts)

    area = _area(positive, chance, patient, group)
    assert area.value == pytest.approx(expected(patient >= 0))
    assert area.without_each == pytest.approx([expected(patient != own) for own in range(15)])


def test_a_patient_has_the_highest_grade_and_probability_of_their_slides():
    answers = answers_of(GRADES, slides_a_patient=2)
    level = evaluate(answers, {}).per_patient
    truth, predicted, chance = (
        own.reshape(-1, 2).max(axis=1)
        for own in (answers.truth, answers.predicted, answers.probabilities[:, 2])
    )
    assert level.agreement.confusion == reference.confusion_matrix(truth, predicted).tolist()
    expected = reference.roc_auc_score(truth == 2, chance)
    assert level.detections[1].auroc.value == pytest.approx(expected)
    assert evaluate(answers_of(GRADES), {}).per_patient is None


def test_of_two_classes_the_plainly_negative_one_is_not_scored_again():
    def names(classes):
        answers = Answers.of(LabelScheme.from_text(classes), [0, 1], [0, 1], None, [0, 1])
        return [cut.name for cut in answers.cuts]

    assert names("carcinoma,Normal") == ["carcinoma"]
    assert names("LUAD,LUSC") == ["LUAD", "LUSC"]


small = st.integers(0, 2)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(small, small, st.integers(0, 7), small), min_size=1), st.booleans())
def test_any_few_slides_give_finite_figures_within_their_intervals(slides, ordered):
    truth, predicted, patients, sites = zip(*slides, strict=True)
    scheme, sure = GRADES if ordered else CLASSES, np.eye(3)[list(predicted)]
    columns = {"Site": [(None, "north", "south")[site] for site in sites]}
    found = evaluate(Answers.of(scheme, truth, predicted, sure, patients), columns)
    assert Evaluation.model_validate_json(found.model_dump_json()) == found
    for each in filter(None, dict(found.scores).values()):
        assert each.low is None or each.low - 1e-9 <= each.value <= each.high + 1e-9


def test_one_slide_or_lost_probabilities_still_make_a_page():
    one = evaluate(answers_of(GRADES, slides=1), {"Site": ["north"]})
    assert [section.title for section in evaluation_sections("One", "", one)][-1] == "Calibration"
    lost = evaluate(Answers.of(CLASSES, [0, 1], [0, 2], None, [0, 0]), {})
    assert "no longer stored" in evaluation_sections("Lost", "", lost)[-1].text


def test_where_every_patient_is_positive_what_says_nothing_of_the_model_is_withheld():
    scheme, patients = LabelScheme.from_text("benign,cancer"), [0, 0, 1, 1]
    found = evaluate(Answers.of(scheme, [0, 1, 0, 1], [0, 1, 0, 0], None, patients), {})
    [own] = found.per_patient.detections
    assert own.sensitivity.estimate.value == 0.5
    assert own.kappa is own.positive_predictive_value.estimate is own.specificity.estimate is None
    assert "Every patient is positive" in evaluation_sections("", "", found)[1].points[1]
