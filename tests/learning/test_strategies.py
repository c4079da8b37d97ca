from collections import Counter
from itertools import islice

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from skactiveml.pool import k_greedy_center, uncertainty_scores

from pathal.core.round_settings import LEARNERS, STRATEGIES, Decision, Standing
from pathal_worker.learning.ranking import Ranking, picks
from pathal_worker.learning.spread import distances_among, kmeans_plus_plus
from pathal_worker.learning.strategies.qbc import jensen_shannon


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_selector_keeps_the_contract_with_every_learner(
    make_cohort, chosen, strategy, learner
):
    # Each selector, and each learner, meets both kinds of label and of patient awareness.
    ordered = bool(([*STRATEGIES].index(strategy) + [*LEARNERS].index(learner)) % 2)
    cohort = make_cohort(slides=160, labelled=30, held_out=20, ordered=ordered, patches=3)
    cohort.standing[30:40] = Standing.WAITING
    settings = {"strategy": strategy, "learner": learner, "informative": 12}
    settings["patient_aware"] = "random" if ordered else "ranked"
    result = cohort.run(**settings)
    queued = chosen(result, Decision.INFORMATIVE)
    assert len(set(cohort.patient[queued])) == len(queued) == 12
    assert (cohort.standing[queued] == Standing.UNLABELLED).all()
    assert chosen(cohort.run(**settings), Decision.INFORMATIVE) == queued
    assert (result.predictions.label == cohort.truth).mean() > 0.9
    assert (result.doubt is not None) == (learner == "kernel")
    if strategy not in ("auto", "pathal"):
        assert list(result.decisions) == queued


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize(
    ("strategy", "method"),
    [
        ("least-confidence", "least_confident"),
        ("margin", "margin_sampling"),
        ("entropy", "entropy"),
    ],
)
def test_uncertainty_strategies_agree_with_scikit_activeml(make_cohort, strategy, method, ordered):
    result = make_cohort(classes=5, ordered=ordered, signal=0.4).run(strategy=strategy)
    scores = uncertainty_scores(result.predictions.probabilities[60:].astype(float), method=method)
    assert list(result.decisions) == list(60 + np.argsort(-scores)[:20])


def test_core_set_agrees_with_scikit_activeml(make_cohort):
    cohort = make_cohort(signal=0.4)
    result = cohort.run(strategy="core-set")
    labels = np.where(cohort.standing == Standing.LABELLED, cohort.labels, np.nan)
    expected, _ = k_greedy_center(result.evidence.embedding, labels, 20, random_state=0)
    assert list(result.decisions) == list(expected)


def test_badge_starts_from_the_longest_gradient_and_skips_its_copies(make_cohort):
    cohort = make_cohort()
    cohort.features[100:] = [np.mean(cohort.features, axis=0)] * 100
    result = cohort.run(strategy="badge", informative=10)
    probabilities, embedding = result.predictions.probabilities, result.evidence.embedding
    gradients = (probabilities - np.eye(3)[result.predictions.label])[..., None] * embedding[
        :, None
    ]
    lengths = np.linalg.norm(gradients, axis=(1, 2))
    assert lengths[next(iter(result.decisions))] == pytest.approx(lengths[60:].max())
    assert sum(row >= 100 for row in result.decisions) == 1


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("strategy", ["mc-dropout", "qbc", "pathal", "auto"])
def test_slides_between_classes_are_asked_for_first(make_cohort, chosen, strategy, learner):
    cohort = make_cohort(signal=2)
    for row in range(190, 200):
        cohort.features[row] = (cohort.features[row - 100] + cohort.features[row - 101]) / 2
    result = cohort.run(strategy=strategy, learner=learner, informative=10)
    queued = chosen(result, Decision.INFORMATIVE)
    # These slides have the highest entropy, but need not split a committee: its members can agree
    # on even odds. Dropout moves a slide far in the kernel's space, which makes others unsure too.
    # Chance finds 5 of the 10 once in 10,000 times.
    is_indirect = strategy == "qbc" or (strategy, learner) == ("mc-dropout", "kernel")
    assert sum(row >= 190 for row in queued) >= (5 if is_indirect else 8)


def test_vaal_asks_for_the_kind_of_slide_that_has_no_labels(make_cohort):
    cohort = make_cohort(slides=300, labelled=150, signal=2)
    cohort.standing[cohort.truth == 2] = Standing.UNLABELLED
    result = cohort.run(strategy="vaal", informative=20)
    assert (cohort.truth[list(result.decisions)] == 2).all()


def test_the_committees_divergence_agrees_with_scipy():
    votes = np.random.default_rng(0).dirichlet(np.ones(4), size=(2, 30))
    expected = jensenshannon(votes[0], votes[1], axis=1) ** 2
    assert jensen_shannon(torch.from_numpy(votes)).numpy() == pytest.approx(expected)


def test_kmeans_plus_plus_draws_in_proportion_to_squared_distance():
    rng, points = np.random.default_rng(0), np.array([[0.0], [1], [3]])
    rankings = (
        kmeans_plus_plus(np.full(3, 1e9), distances_among(points), rng) for _ in range(4000)
    )
    draws = Counter(ranking.after(0).argmax() for ranking in rankings)
    assert draws[0] == 0
    assert draws[2] / 4000 == pytest.approx(0.9, abs=0.02)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.sampled_from(["random", "ranked"]))
def test_each_patient_gives_their_best_slide_before_any_gives_another(patients, mode):
    rng, patient = np.random.default_rng(0), np.array(patients)
    scores = rng.random(len(patient))
    order = np.array(list(picks(Ranking(scores), patient, mode, rng)))
    assert sorted(order) == list(range(len(patient)))
    turn = [((patient == patient[row]) & (scores > scores[row])).sum() for row in order]
    assert turn == sorted(turn)
    if mode == "ranked":
        assert list(order) == list(order[np.lexsort([-scores[order], turn])])


def test_random_patients_are_drawn_whatever_their_scores():
    ranking, patient = Ranking(np.arange(40.0)), np.arange(40) // 10
    rngs = map(np.random.default_rng, range(40))
    firsts = {next(picks(ranking, patient, "random", rng)) for rng in rngs}
    assert firsts == {9, 19, 29, 39}
    assert list(islice(picks(ranking, patient, "off", np.random.default_rng(0)), 2)) == [39, 38]
