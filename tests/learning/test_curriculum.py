import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pathal_worker.learning import curriculum
from pathal_worker.learning.o2u import cyclic_rate


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_density_follows_the_papers_equations(rng):
    points = rng.integers(100, size=(80, 5)).astype(np.float32)
    squared = cdist(points, points, "sqeuclidean")
    expected = (squared < np.percentile(squared, 60)).sum(axis=1)
    assert list(curriculum.densities(points, rng)) == list(expected)


def test_a_sample_of_a_large_group_gives_nearly_the_same_densities(rng, monkeypatch):
    points = rng.normal(size=(1000, 8)).astype(np.float32)
    exact = curriculum.densities(points, rng)
    monkeypatch.setattr(curriculum, "DENSITY_REFERENCES", 300)
    assert np.corrcoef(exact, curriculum.densities(points, rng))[0, 1] > 0.99


def test_groups_keep_kinds_apart_and_their_outskirts_are_hard(rng):
    kind, offsets = np.arange(1500) % 4, rng.normal(size=(1500, 16))
    found = curriculum.classify((20 * np.eye(16)[kind] + offsets).astype(np.float32), rng)
    assert set(found.group) == set(range(12))
    assert curriculum.grade_concentration(found.group, kind) == 0
    remoteness = np.linalg.norm(offsets, axis=1)
    easy, medium, hard = (remoteness[found.complexity == level].mean() for level in range(3))
    assert easy < medium < hard


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("slides", [1, 2, 3, 4, 5, 25])
def test_the_smallest_cohorts_are_classified(rng, slides):
    found = curriculum.classify(rng.normal(size=(slides, 3)).astype(np.float32), rng)
    assert np.isfinite(found.map_xy).all()
    assert curriculum.EASY in found.complexity


def test_grade_concentration_averages_the_groups_negative_entropy():
    value = curriculum.grade_concentration([0, 0, 1, 1, 1, -1], [0, 5, 3, 3, -1, 2])
    assert value == pytest.approx(-np.log(2) / 2)


def test_the_learning_rate_falls_and_restarts_three_times():
    rates = np.array([cyclic_rate((step + 0.5) / 150) for step in range(150)])
    assert list(np.flatnonzero(np.diff(rates) > 0)) == [49, 99]
    assert (rates.max(), rates.min()) == pytest.approx((1, 0.01), abs=0.001)
