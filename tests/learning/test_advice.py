import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathal.core.metrics import Score
from pathal.reports.dashboard.advice import advise


def scored(value, error=0.01):
    interval = {"low": value - 1.96 * error, "high": value + 1.96 * error}
    return Score(
        metric="qwk", value=value, **interval, balanced_accuracy=None, slides=500, confusion=[]
    )


def curve(readings):
    return 0.9 - 20 / readings


def test_a_rising_curve_is_worth_another_round_and_a_flat_one_is_not():
    early = advise([(n, scored(curve(n))) for n in (50, 100, 150)], 50)
    assert early.verdict == "continue"
    assert early.low < curve(200) - curve(150) < early.high
    assert early.sentence.startswith("50 more readings should change QWK by about +0.03")
    assert advise([(n, scored(curve(n))) for n in range(100, 1600, 100)], 100).verdict == "stop"


def test_a_score_from_before_the_test_set_was_read_is_left_out():
    flat = [(n, scored(0.8)) for n in (100, 150, 200)]
    early = (50, scored(0, error=0.05).model_copy(update={"slides": 6}))
    assert advise([early, *flat], 50) == advise(flat, 50)
    assert "leave QWK as it is" in advise(flat, 50).sentence


def test_a_small_test_set_gives_no_verdict():
    assert advise([(n, scored(0.8, error=0.1)) for n in (50, 100, 150)], 50).verdict == "unclear"


def test_rounds_without_new_readings_count_once():
    assert advise([(n, scored(0.8)) for n in (0, 50, 100, 100)], 50) is None


def test_the_interval_covers_the_next_change_of_noisy_curves():
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        rounds = [(n, scored(curve(n) + rng.normal(0, 0.006))) for n in range(100, 700, 100)]
        advice = advise(rounds[:-1], 100)
        covered.append(advice.low <= rounds[-1][1].value - rounds[-2][1].value <= advice.high)
    assert np.mean(covered) == pytest.approx(0.9, abs=0.07)


@given(
    st.dictionaries(st.integers(1, 10**6), st.floats(-1, 1), min_size=3),
    st.sampled_from([0, 0.001, 0.2]),
    st.integers(1, 10**6),
)
def test_any_history_gives_an_ordered_interval_below_a_perfect_score(values, error, readings):
    advice = advise([(n, scored(value, error)) for n, value in values.items()], readings)
    assert advice.low <= advice.expected_gain <= advice.high <= 1 - values[max(values)]
