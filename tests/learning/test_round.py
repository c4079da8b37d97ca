import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pathal.core.errors import PathalError
from pathal.core.round_settings import ABLATION, Decision, RoundSettings, Standing
from pathal_worker.learning.curriculum import HARD
from pathal_worker.learning.round import run_round

both_methods = pytest.mark.parametrize("strategy", ["pathal", "auto"])


@pytest.mark.parametrize("ordered", [False, True])
def test_the_three_sets_follow_the_papers_rules(make_cohort, chosen, ordered):
    cohort = make_cohort(slides=330, labelled=100, held_out=30, ordered=ordered, patches=4)
    result = cohort.run()
    evidence = result.evidence

    unlabelled = np.arange(100, 300)
    by_entropy = unlabelled[np.argsort(-evidence.entropy[unlabelled])]
    typical = np.flatnonzero(evidence.complexity[:100] != HARD)
    assert chosen(result, Decision.INFORMATIVE) == list(by_entropy[:30])
    confident = [row for row in by_entropy[::-1] if evidence.complexity[row] != HARD][:15]
    assert chosen(result, Decision.CONFIDENT) == confident
    assert chosen(result, Decision.NOISY) == list(typical[np.argsort(-evidence.loss[typical])][:3])
    assert (result.predictions.label[confident] == cohort.truth[confident]).all()
    assert result.note is None


def test_evidence_covers_the_training_set_and_nothing_else(make_cohort):
    evidence = make_cohort(held_out=20).run(strategy="margin", explain=True).evidence
    assert evidence.loss_trace.shape == evidence.entropy_trace.shape == (200, 15)
    assert list(np.isfinite(evidence.loss)) == [True] * 60 + [False] * 140
    for known in (np.isfinite(evidence.entropy), evidence.group >= 0, evidence.complexity >= 0):
        assert list(known) == [True] * 180 + [False] * 20
    assert np.isfinite(evidence.map_xy[:180]).all()
    assert np.nanmean(evidence.loss) == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("strategy", ["auto", "pathal", "badge"])
def test_asking_for_evidence_changes_neither_model_nor_selection(make_cohort, strategy):
    plain, explained = (make_cohort().run(strategy=strategy, explain=e) for e in (False, True))
    assert plain.decisions == explained.decisions
    assert np.array_equal(plain.predictions.probabilities, explained.predictions.probabilities)


@both_methods
def test_planted_wrong_labels_are_the_ones_flagged(make_cohort, chosen, strategy):
    cohort = make_cohort(slides=400, labelled=400)
    wrong = np.arange(0, 400, 10)
    cohort.labels[wrong] = (cohort.truth[wrong] + 1) % 3
    flagged = chosen(cohort.run(strategy=strategy, noisy=6), Decision.NOISY)
    assert len(flagged) == 6
    assert set(flagged) <= set(wrong)


def test_a_wrong_label_that_the_head_has_memorised_can_still_be_flagged(make_cohort, chosen):
    cohort = make_cohort(slides=600, labelled=60, width=300, signal=0.5)
    wrong = np.arange(0, 60, 5)
    cohort.labels[wrong] = (cohort.truth[wrong] + 1) % 3
    result = cohort.run(noisy=3)
    assert (result.predictions.label == cohort.labels)[wrong].all()
    assert len(set(chosen(result, Decision.NOISY)) & set(wrong)) == 3


@pytest.mark.parametrize(
    "standing", [Standing.REVIEWED, Standing.RETURNED, Standing.PSEUDO_LABELLED, Standing.WAITING]
)
def test_settled_and_waiting_slides_are_left_alone(make_cohort, standing):
    cohort = make_cohort()
    cohort.labels[:6] = (cohort.truth[:6] + 1) % 3
    cohort.standing[:6] = standing
    assert not set(cohort.run(noisy=10, curriculum=False).decisions) & set(range(6))


@both_methods
def test_a_round_neither_reads_nor_moves_global_random_state(make_cohort, strategy):
    results = []
    for outside in (1, 2):
        torch.manual_seed(outside), np.random.seed(outside), random.seed(outside)
        expected = torch.rand(1), np.random.rand(), random.random()
        torch.manual_seed(outside), np.random.seed(outside), random.seed(outside)
        results.append(make_cohort(patches=3).run(strategy=strategy, seed=7, explain=True))
        assert (torch.rand(1), np.random.rand(), random.random()) == expected
    assert list(results[0].decisions.items()) == list(results[1].decisions.items())
    assert np.array_equal(results[0].evidence.map_xy, results[1].evidence.map_xy)
    assert make_cohort(patches=3).run(strategy=strategy, seed=8).decisions != results[0].decisions


@pytest.mark.parametrize("labelled", [0, 60])
@both_methods
def test_held_out_slides_influence_nothing(make_cohort, labelled, strategy):
    before, after = (make_cohort(labelled=labelled, held_out=50) for _ in range(2))
    after.features[150:] = [100 - 7 * bag for bag in after.features[150:]]
    before, after = before.run(strategy=strategy), after.run(strategy=strategy)
    assert list(before.decisions.items()) == list(after.decisions.items())
    if labelled:
        assert np.array_equal(*(each.predictions.probabilities[:150] for each in (before, after)))


def test_bags_fitted_on_a_held_out_slide_are_refused(make_cohort):
    cohort = make_cohort(held_out=50)
    with pytest.raises(ValueError, match="held-out"):
        run_round(cohort.bags.fitted(np.arange(200)), cohort.state, cohort.scheme, RoundSettings())


def test_pooled_slides_return_without_using_the_reading_budget(make_cohort, chosen):
    cohort = make_cohort(signal=1.5)
    doubtful, obvious, ordinary = 0, 1, 2
    centres = [np.mean(cohort.features[k::3], axis=0) for k in range(3)]
    cohort.features[doubtful] = np.mean(centres, axis=0)
    cohort.features[obvious] = 3 * centres[1] - 2 * np.mean(centres, axis=0)
    cohort.features[ordinary] = centres[2]
    cohort.standing[:3] = Standing.POOLED
    result = cohort.run(informative=5, confident=5, curriculum=False)
    assert chosen(result, Decision.RETURN_ORIGINAL) == [doubtful]
    assert chosen(result, Decision.RETURN_PSEUDO) == [obvious]
    assert ordinary not in result.decisions
    assert len(chosen(result, Decision.INFORMATIVE)) == len(chosen(result, Decision.CONFIDENT)) == 5


def test_the_pool_does_not_return_for_want_of_rivals(make_cohort):
    cohort = make_cohort(slides=400, labelled=360, signal=0.6)
    cohort.standing[:40] = Standing.POOLED
    decisions = cohort.run(informative=24, confident=12, noisy=0).decisions
    assert 0 < len(decisions.keys() & range(40)) <= 10  # The paper saw a quarter return.


@both_methods
def test_an_exhausted_cohort_says_so_and_keeps_its_pool(make_cohort, strategy):
    cohort = make_cohort(slides=100, labelled=100)
    cohort.standing[:5] = Standing.POOLED
    result = cohort.run(strategy=strategy, noisy=1)
    assert set(result.decisions.values()) == {Decision.NOISY}
    assert "No slide is left" in result.note


def test_pseudo_labelled_slides_are_queued_once_the_unlabelled_run_out(make_cohort, chosen):
    cohort = make_cohort(slides=100)
    cohort.standing[60:97] = Standing.PSEUDO_LABELLED
    queued = chosen(cohort.run(strategy="core-set", informative=10), Decision.INFORMATIVE)
    assert set(queued[:3]) == {97, 98, 99}
    assert len(queued) == 10
    assert set(queued[3:]) <= set(range(60, 97))


def test_ten_labels_are_not_swamped_or_wiped_out(make_cohort, chosen):
    cohort = make_cohort(slides=1000, labelled=10)
    result = cohort.run(curriculum=False)
    assert len(chosen(result, Decision.INFORMATIVE)) == 100
    assert len(chosen(result, Decision.CONFIDENT)) == 10
    assert len(chosen(result, Decision.NOISY)) == 2
    assert "limited to 10" in result.note
    assert (result.predictions.label == cohort.truth).mean() > 0.9


def test_the_last_label_of_a_class_is_never_flagged(make_cohort, chosen):
    cohort = make_cohort()
    cohort.labels[:] = np.minimum(cohort.truth, 1)
    cohort.labels[0] = 2
    result = cohort.run(noisy=3, curriculum=False)
    assert result.evidence.loss[0] == np.nanmax(result.evidence.loss)
    assert len(set(chosen(result, Decision.NOISY)) - {0}) == 3


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("strategy", ["entropy", "auto"])
def test_an_absent_grade_is_named_and_keeps_its_column(make_cohort, ordered, strategy):
    cohort = make_cohort(classes=4, ordered=ordered)
    cohort.standing[cohort.truth == 1] = Standing.UNLABELLED
    result = cohort.run(strategy=strategy)
    assert "no example of 'b'" in result.note
    assert result.predictions.probabilities.shape == (200, 4)
    seen = cohort.truth != 1
    assert (result.predictions.label == cohort.truth)[seen].mean() > 0.9


# `auto` also wants its batch typical, and spends a second pick on the common kind.
@pytest.mark.parametrize(("strategy", "size"), [("pathal", 8), ("auto", 9)])
def test_the_first_batch_reaches_rare_kinds_of_slide(make_cohort, strategy, size):
    cohort = make_cohort(slides=400, labelled=0, classes=8, signal=30)
    rows = [row for row in range(400) if row < 16 or cohort.truth[row] == 0]
    cohort.standing[np.setdiff1d(range(400), rows)] = Standing.HELD_OUT
    result = cohort.run(strategy=strategy, informative=size)
    assert set(cohort.truth[list(result.decisions)]) == set(range(8))
    assert result.model is None
    assert "has 0" in result.note


@both_methods
def test_with_one_class_so_far_the_batch_looks_elsewhere(make_cohort, strategy):
    cohort = make_cohort(labelled=0, signal=30)
    cohort.standing[0:30:3] = Standing.LABELLED
    result = cohort.run(strategy=strategy, informative=2)
    assert set(cohort.truth[list(result.decisions)]) == {1, 2}
    assert "every label is 'a'" in result.note


@pytest.mark.parametrize("slides", [1, 3])
@both_methods
def test_a_tiny_cohort_is_queued_whole(make_cohort, slides, strategy):
    result = make_cohort(slides=slides, labelled=0).run(strategy=strategy, informative=20)
    assert sorted(result.decisions) == list(range(slides))
    assert f"Only {slides} of the 20" in result.note


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@both_methods
def test_identical_slides_still_give_a_round(make_cohort, chosen, strategy):
    cohort = make_cohort(slides=40, labelled=6)
    cohort.features = [np.ones((1, 24))] * 40
    result = cohort.run(strategy=strategy, explain=True)
    assert len(chosen(result, Decision.INFORMATIVE)) == 4
    assert np.isfinite(result.evidence.map_xy).all()


def test_a_cohort_of_only_test_slides_is_refused(make_cohort):
    with pytest.raises(PathalError, match="outside the test set"):
        make_cohort(slides=5, held_out=5).run()


def test_the_six_ablation_rows_differ_as_in_the_paper(make_cohort):
    cohort = make_cohort(signal=0.4)
    results = [cohort.run(**row) for row in ABLATION.values()]
    read, pseudo, flag = Decision.INFORMATIVE, Decision.CONFIDENT, Decision.NOISY
    kinds = [{read}, {read}, {read, flag}, {read, pseudo}, *[{read, pseudo, flag}] * 2]
    assert [set(result.decisions.values()) for result in results] == kinds
    assert len({tuple(result.decisions) for result in results}) == 6

    plain = results[4]
    probabilities = plain.predictions.probabilities
    entropy = -(probabilities * np.log(probabilities)).sum(axis=1)
    assert plain.decisions[entropy[:60].argmax()] == flag
    assert plain.decisions[60 + entropy[60:].argmax()] == read
    assert plain.decisions[60 + entropy[60:].argmin()] == pseudo


@pytest.mark.parametrize("strategy", ["qbc", "auto"])
def test_progress_only_moves_forward_and_can_cancel(make_cohort, strategy):
    cohort = make_cohort()
    arguments = cohort.bags, cohort.state, cohort.scheme, RoundSettings(strategy=strategy)
    shares = []
    run_round(*arguments, progress=lambda stage, share: shares.append(share))
    assert shares == sorted(shares)
    assert 0 <= shares[0] < 0.9 < shares[-1] <= 1

    def cancel(stage, share):
        if "O2U" in stage:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run_round(*arguments, progress=cancel)


@settings(max_examples=20)
@given(
    standings=st.lists(st.sampled_from(Standing), min_size=3, max_size=60),
    strategy=st.sampled_from(["auto", "pathal", "badge", "core-set"]),
    size=st.integers(0, 8),
)
def test_any_mix_of_standings_gets_only_the_decisions_open_to_it(
    make_cohort, chosen, standings, strategy, size
):
    cohort = make_cohort(slides=len(standings) + 6, labelled=6, ordered=True, patches=2)
    cohort.standing[6:] = standings
    result = cohort.run(strategy=strategy, informative=size, confident=size, noisy=size)
    open_to = {
        Standing.UNLABELLED: {Decision.INFORMATIVE, Decision.CONFIDENT},
        Standing.PSEUDO_LABELLED: {Decision.INFORMATIVE},
        Standing.LABELLED: {Decision.NOISY},
        Standing.POOLED: {Decision.RETURN_ORIGINAL, Decision.RETURN_PSEUDO},
    }
    if strategy == "auto":
        open_to[Standing.PSEUDO_LABELLED].add(Decision.CONFIDENT)
        open_to[Standing.POOLED].remove(Decision.RETURN_PSEUDO)
    for row, decision in result.decisions.items():
        assert decision in open_to[cohort.standing[row]]
    queueable = len(cohort.state.rows(Standing.UNLABELLED, Standing.PSEUDO_LABELLED))
    assert len(chosen(result, Decision.INFORMATIVE)) == min(size, queueable)
    assert len(chosen(result, Decision.CONFIDENT)) <= size >= len(chosen(result, Decision.NOISY))
