from itertools import islice

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from pathal.core.metrics import calibration
from pathal.core.round_settings import Decision, Standing
from pathal_worker.learning.auto import batch, judge, ridge
from pathal_worker.learning.ranking import picks


def mislabel(cohort, share):
    rng, classes = np.random.default_rng(1), len(cohort.scheme.classes)
    wrong = rng.random(len(cohort.truth)) < share
    cohort.labels[wrong] = (cohort.truth + rng.integers(1, classes, len(wrong)))[wrong] % classes
    return wrong


def test_leaving_one_out_equals_fitting_without_it(monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", (0.3,))
    rng = np.random.default_rng(0)
    points = rng.normal(0, 0.4, (40, 8)).astype(np.float32)
    targets, weights = rng.normal(size=(40, 3)), rng.uniform(0.1, 1, 40)
    _, left_out = ridge.Ridge(points, landmarks=points).fit(targets, weights)
    kernel = ridge.similarity(points, points)
    others = np.linalg.solve(kernel[1:, 1:] + np.diag(0.3 / weights[1:]), targets[1:])
    assert left_out[0] == pytest.approx(kernel[0, 1:] @ others, abs=0.01)


def test_leaving_a_fold_out_equals_fitting_without_it(monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", (0.3,))
    rng = np.random.default_rng(0)
    points, targets = rng.normal(0, 0.4, (40, 8)).astype(np.float32), rng.normal(size=(40, 3))
    across = ridge.Ridge(points, landmarks=points).across(targets, np.arange(40) // 10)
    without, _ = ridge.Ridge(points[10:], landmarks=points).fit(targets[10:], np.ones(30))
    assert across[:10] == pytest.approx(without(points[:10]), abs=0.001)


def test_each_pick_is_the_one_that_most_lowers_the_variance():
    rng = np.random.default_rng(0)
    points, unsure = rng.normal(0, 0.5, (60, 4)).astype(np.float32), rng.random(50)
    ranking = batch.rank_by_information(points[:50], unsure, points[50:], batch.FEW_READINGS, rng)
    kernel, read = ridge.similarity(points, points).astype(float), list(range(50, 60))
    for pick in islice(picks(ranking, np.arange(50), "off", rng), 8):
        noisy = kernel[np.ix_(read, read)] + batch.READING_NOISE * np.eye(len(read))
        left = (kernel - kernel[:, read] @ np.linalg.solve(noisy, kernel[read]))[:50, :50]
        gains = unsure * (unsure @ left**2) / (left.diagonal() + batch.READING_NOISE)
        assert pick == max(set(range(50)) - set(read), key=gains.__getitem__)
        read.append(pick)


def test_a_large_class_of_look_alikes_does_not_rest_on_two_readings(make_cohort):
    cohort = make_cohort(slides=800, labelled=0, classes=8)
    for row in range(8, 800, 8):
        cohort.features[row] = cohort.features[0] + cohort.features[row] / 10
    picked = list(cohort.run(strategy="auto", informative=48).decisions)
    assert (cohort.truth[picked] == 0).sum() >= 3


def test_a_cohort_beyond_the_shortlist_is_served_alike(make_cohort, chosen, monkeypatch):
    monkeypatch.setattr(judge, "MAX_LANDMARKS", 60)
    monkeypatch.setattr(batch, "MAX_COVERED", 60)
    monkeypatch.setattr(batch, "BLOCK_SLIDES", 30)
    monkeypatch.setattr(batch, "MAX_SHORTLIST", 90)
    cohort = make_cohort(slides=600, labelled=300)
    wrong = mislabel(cohort, 0.15)
    result = cohort.run(strategy="auto", informative=120)
    assert len(chosen(result, Decision.INFORMATIVE)) == 120
    assert (result.predictions.label == cohort.truth).mean() > 0.97
    assert average_precision_score(wrong[:300], result.doubt[:300]) > 0.95


@pytest.mark.parametrize("share", [0, 0.2])
def test_probabilities_are_those_of_the_truth_even_if_readers_err(make_cohort, share):
    cohort = make_cohort(slides=2600, labelled=600, held_out=2000, classes=4, signal=0.55)
    wrong = mislabel(cohort, share)
    result = cohort.run(strategy="auto")
    is_right = result.predictions.label == cohort.truth
    assert is_right[600:].mean() < 0.95
    assert calibration(result.predictions.confidence[600:], is_right[600:]).error < 0.04
    assert result.doubt[:600].mean() == pytest.approx(wrong[:600].mean(), abs=0.04)


def test_sound_labels_are_flagged_only_if_a_number_is_asked_for(make_cohort, chosen):
    cohort = make_cohort(signal=1.5)
    assert not chosen(cohort.run(strategy="auto"), Decision.NOISY)
    audit = cohort.run(strategy="auto", informative=0, confident=0, noisy=4)
    assert list(audit.decisions) == list(np.argsort(-audit.doubt[:60])[:4])


def test_a_reviewers_verdict_is_not_doubted(make_cohort):
    cohort = make_cohort()
    cohort.labels[:2] = 2
    cohort.standing[0] = Standing.REVIEWED
    doubt = cohort.run(strategy="auto").doubt
    assert doubt[0] == 0
    assert doubt[1] > 0.5


def test_classes_take_turns_at_pseudo_labels(make_cohort, chosen):
    cohort = make_cohort(slides=900, labelled=150, signal=1.5)
    cohort.standing[240:][cohort.truth[240:] > 0] = Standing.HELD_OUT
    result = cohort.run(strategy="auto", informative=0, confident=30)
    rows = chosen(result, Decision.CONFIDENT)
    assert list(np.bincount(result.predictions.label[rows])) == [10, 10, 10]
    assert (result.predictions.label == cohort.truth)[rows].all()


def test_pseudo_labels_do_not_collapse_onto_the_only_easy_class(make_cohort, chosen):
    cohort = make_cohort(slides=600, labelled=150, signal=1.5)
    cohort.standing[153:][cohort.truth[153:] > 0] = Standing.HELD_OUT
    rows = chosen(cohort.run(strategy="auto", informative=0, confident=30), Decision.CONFIDENT)
    assert list(np.bincount(cohort.truth[rows])) == [5, 1, 1]


@pytest.mark.parametrize("labelled", [10, 200])
def test_features_that_say_nothing_give_no_pseudo_labels(make_cohort, chosen, labelled):
    result = make_cohort(slides=400, labelled=labelled, signal=0).run(strategy="auto", confident=20)
    assert not chosen(result, Decision.CONFIDENT)
    assert "only 0 of the 20" in result.note


def test_earlier_pseudo_labels_change_nothing(make_cohort):
    fresh, misled = make_cohort(), make_cohort()
    misled.standing[60:150], misled.labels[60:150] = Standing.PSEUDO_LABELLED, 0
    fresh, misled = fresh.run(strategy="auto"), misled.run(strategy="auto")
    assert list(fresh.decisions.items()) == list(misled.decisions.items())
    assert np.array_equal(fresh.predictions.probabilities, misled.predictions.probabilities)


def test_reviewers_get_a_loss_trace_and_complexity_for_every_flag(make_cohort, chosen):
    cohort = make_cohort(patches=3)
    wrong = mislabel(cohort, 0.15)
    result = cohort.run(strategy="auto", explain=True)
    flagged = chosen(result, Decision.NOISY)
    assert list(wrong[flagged]) == [True, True]
    assert result.evidence.loss_trace[flagged].shape == (2, 15)
    assert (result.evidence.loss[flagged] > 0).all()
    assert (result.evidence.complexity[flagged] >= 0).all()


def test_a_class_inside_another_is_learnt_from_two_features(make_cohort):
    cohort = make_cohort(slides=600, labelled=200, classes=2)
    places = np.random.default_rng(0).uniform(-2, 2, (600, 1, 2))
    cohort.features = list(places)
    cohort.labels = (np.linalg.norm(places[:, 0], axis=1) < 1.4).astype(int)
    assert (cohort.run(strategy="auto").predictions.label == cohort.labels).mean() > 0.9


def test_the_grade_is_the_median_of_its_probabilities(make_cohort):
    cohort = make_cohort(slides=400, labelled=100, classes=5, ordered=True, signal=0.4, patches=3)
    said = cohort.run(strategy="auto").predictions
    below = said.probabilities.cumsum(axis=1) - said.probabilities
    below = below[np.arange(400), said.label]
    assert (below <= 0.5).all()
    assert (below + said.confidence >= 0.5).all()
