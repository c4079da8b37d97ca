import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

from pathal.core.labels import LabelScheme
from pathal.core.metrics import (
    accuracy,
    bootstrap_interval,
    calibration,
    concordance,
    confusion_matrix,
    kappa,
    score,
)

ISUP = LabelScheme.from_text("isup")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1), st.booleans())
def test_kappa_agrees_with_scikit_learn_over_the_whole_scale(pairs, quadratic):
    truth, predicted = zip(*pairs, strict=True)
    ours = kappa(confusion_matrix(truth, predicted, 6), quadratic=quadratic)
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


def test_a_handful_of_patients_gives_no_interval():
    truth, predicted, patients = np.arange(40) % 3, np.arange(40) % 2, np.arange(40) // 10
    assert bootstrap_interval(accuracy, truth, predicted, patients, 3) is None
    result = score(truth, predicted, patients, ISUP)
    assert result.low == result.value == result.high


def test_more_slides_of_the_same_patients_do_not_narrow_the_interval():
    truth, predicted, patients = np.zeros(40, int), np.arange(40) % 4 == 0, np.arange(40)
    once = bootstrap_interval(accuracy, truth, predicted, patients, 2)
    truth, predicted, patients = (np.repeat(array, 10) for array in (truth, predicted, patients))
    assert bootstrap_interval(accuracy, truth, predicted, patients, 2) == once
    assert once == pytest.approx((0.75 - 0.134, 0.75 + 0.134), abs=0.03)  # The binomial's.


def test_calibration_does_not_let_opposite_errors_cancel():
    found = calibration([0.6] * 20 + [0.9] * 20, [True] * 20 + [True, False] * 10)
    assert (found.error, found.confidence, found.accuracy) == pytest.approx((0.4, 0.75, 0.75))
    assert calibration([0.9] * 19, [True] * 19) is None


def test_concordance_is_quadratic_kappa_where_the_numbers_are_grades():
    first, second = np.random.default_rng(0).integers(6, size=(2, 200))
    second = np.where(second % 2, first, second)
    expected = cohen_kappa_score(first, second, weights="quadratic")
    assert concordance(np.column_stack([first, second]) * 2.5) == pytest.approx(expected)
    assert concordance(np.full((3, 2), 4.0)) is None
