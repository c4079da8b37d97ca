import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import silhouette_score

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


def test_each_class_is_a_group_and_slides_between_them_are_hard(rng):
    kind = np.arange(600) % 4
    points = (3 * np.eye(4)[kind] + rng.normal(size=(600, 4))).astype(np.float32)
    outputs = softmax(3 * points, axis=1)
    found = curriculum.classify(points, outputs, rng)
    assert set(found.group) == set(range(4))
    assert curriculum.grade_concentration(found.group, outputs.argmax(axis=1)) > -0.2
    easy, medium, hard = (outputs.max(axis=1)[found.complexity == at].mean() for at in range(3))
    assert easy > medium > hard


def test_the_map_keeps_kinds_apart(rng):
    kind = np.arange(800) % 4
    points = (20 * np.eye(16)[kind] + rng.normal(size=(800, 16))).astype(np.float32)
    assert silhouette_score(curriculum.draw_map(points, rng), kind) > 0.5


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("slides", [1, 2, 3, 4, 5, 25])
def test_the_smallest_cohorts_are_mapped_and_classified(rng, slides):
    points = rng.normal(size=(slides, 3)).astype(np.float32)
    assert np.isfinite(curriculum.draw_map(points, rng)).all()
    assert curriculum.EASY in curriculum.classify(points, softmax(points, axis=1), rng).complexity


def test_grade_concentration_averages_the_groups_negative_entropy():
    value = curriculum.grade_concentration([0, 0, 1, 1, 1, -1], [0, 5, 3, 3, -1, 2])
    assert value == pytest.approx(-np.log(2) / 2)


def test_the_learning_rate_falls_and_restarts_three_times():
    rates = np.array([cyclic_rate((step + 0.5) / 150) for step in range(150)])
    assert list(np.flatnonzero(np.diff(rates) > 0)) == [49, 99]
    assert (rates.max(), rates.min()) == pytest.approx((1, 0.01), abs=0.001)
