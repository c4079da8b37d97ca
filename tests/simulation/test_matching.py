import numpy as np
import pytest

from pathal_worker.simulation.matching import MATCH_TOLERANCE, Match, match
from pathal_worker.simulation.tables import match_text

TENTHS = np.arange(1, 11) / 10


def test_a_hair_in_the_score_moves_the_match_by_a_hair_and_not_by_a_round():
    curve = np.array([[0.8, 0.9 - MATCH_TOLERANCE, 0.93]])
    below, above = (match(TENTHS[:3], curve + hair, np.array([0.9])) for hair in (-1e-4, 1e-4))
    assert above.fraction < 0.2 < below.fraction == pytest.approx(above.fraction, abs=0.001)
    assert above.interval is None


def test_the_interval_holds_the_true_crossing_19_times_in_20():
    rng, held = np.random.default_rng(0), []
    for _ in range(400):
        full = rng.normal(0.9, 0.05, 4)
        gaps = 0.2 * (TENTHS - 0.44) - MATCH_TOLERANCE + rng.normal(0, 0.01, (4, 10))
        low, high = match(TENTHS, full[:, None] + gaps, full).interval
        held.append(low <= 0.44 <= (high or 1))
    assert np.mean(held) >= 0.94


def test_nothing_is_claimed_beyond_a_curves_ends():
    assert match_text(Match(fraction=0.234, interval=(0.1, None)), [0.1, 0.5]) == (
        "23% (≤10% to >50%)"
    )
    assert match_text(Match(fraction=None, interval=(None, None)), [0.1, 0.5]) == ">50%"
