import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

from pathal.core.labels import LabelScheme
from pathal.core.metrics import (
    calibration,
    concordance,
    confusion_matrix,
    kappa,
    kappa_estimate,
    score,
)

ISUP = LabelScheme.from_text("isup")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1), st.booleans())
def test_kappa_agrees_with_scikit_learn_over_the_whole_scale(pairs, quadratic):
    truth, predicted = zip(*pairs, strict=True)
    ours = kappa(confusion_matrix(truth, predicted, 6), quadratic=quadratic)
    found = kappa_estimate(truth, predicted, range(len(pairs)), 6, quadratic=quadratic)
    assert (found and found.value) == pytest.approx(ours)
    if len({*truth, *predicted}) == 1:
        assert ours is None
    else:
        weights = "quadratic" if quadratic else None
        assert ours == pytest.approx(
            cohen_kappa_score(truth, predicted, labels=range(6), weights=weights)
        )


def test_unordered_labels_are_scored_by_accuracy():
    truth, predicted = [0, 0, 0, 2, 2], [0, 0, 2, 2, 0]
    result = score(truth, predicted, list("abcde"), LabelScheme.from_text("x,y,z"))
    assert (result.metric, result.value, result.slides) == ("accuracy", 0.6, 5)
    assert result.confusion == [[2, 0, 1], [0, 0, 0], [1, 0, 1]]
    assert result.balanced_accuracy == pytest.approx(balanced_accuracy_score(truth, predicted))
    assert result.low < 0.6 < result.high


def test_there_is_no_score_without_slides_or_with_one_grade_throughout():
    assert score([], [], [], ISUP) is None
    assert score([2, 2], [2, 2], [0, 1], ISUP) is None


def test_a_handful_of_patients_gives_kappa_no_interval():
    truth, predicted, patients = np.arange(40) % 3, np.arange(40) % 2, np.arange(40) // 10
    result = score(truth, predicted, patients, ISUP)
    assert result.low == result.value == result.high


def test_more_slides_of_the_same_patients_do_not_narrow_the_interval():
    truth, predicted, patients = np.zeros(40, int), np.arange(40) % 4 == 0, np.arange(40)
    once = score(truth, predicted, patients, LabelScheme.from_text("x,y"))
    repeated = (np.repeat(array, 10) for array in (truth, predicted, patients))
    tenfold = score(*repeated, LabelScheme.from_text("x,y"))
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))
    assert (once.low, once.high) == pytest.approx(binomtest(30, 40).proportion_ci(method="wilson"))


def test_calibration_does_not_let_opposite_errors_cancel():
    found = calibration([0.6] * 20 + [0.9] * 20, [True] * 20 + [True, False] * 10)
    assert (found.error, found.confidence, found.accuracy) == pytest.approx((0.4, 0.75, 0.75))
    assert calibration([0.9] * 19, [True] * 19) is None


def test_concordance_is_quadratic_kappa_where_the_numbers_are_grades():
    first, second = np.random.default_rng(0).integers(6, size=(2, 200))
    second = np.where(second % 2, first, second)
    expected = cohen_kappa_score(first, second, weights="quadratic")
    found = concordance(np.column_stack([first, second]) * 2.5, range(200))
    assert found.value == pytest.approx(expected)
    as_grades = kappa_estimate(first, second, range(200), 6, quadratic=True)
    assert dict(found) == pytest.approx(dict(as_grades))
    assert concordance(np.full((3, 2), 4.0), range(3)) is None
