from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from pathal.core.errors import PathalError
from pathal.core.round_settings import Decision, RoundSettings
from pathal_worker.simulation.plan import Plan, sized_for, variants_of
from pathal_worker.simulation.replay import Fold, replay
from pathal_worker.simulation.simulate import simulate


def plan_of(*strategies, **conditions):
    return Plan(variants=variants_of(RoundSettings(), strategies), folds=2, **conditions)


def curves(results):
    return {name: result.curve for name, result in results.strategies.items()}


@pytest.mark.parametrize("strategy", ["pathal", "auto"])
def test_a_replay_learns_nothing_from_labels_that_it_did_not_read(cohort, tmp_path, strategy):
    """Spoil the truth and every unread answer, pseudo-labelled slides' too: nothing may change."""
    open_bags = partial(cohort.open_bags, RoundSettings())
    truth = cohort.truth
    fold = Fold(cohort.scheme, truth, truth, cohort.patient, np.arange(30), open_bags, cohort.key)
    rounds = [sized_for(RoundSettings(strategy=strategy), 16)] * 4

    steps = replay(fold, rounds, tmp_path, lambda *_: None)
    read = [row for step in steps[:-1] for row, _ in step.decided[Decision.INFORMATIVE]]
    answers = np.where(np.isin(np.arange(120), read), truth, (truth + 1) % 3)
    spoilt = replace(fold, truth=(truth + 2) % 3, answers=answers)

    assert strategy == "auto" or {Decision.CONFIDENT, Decision.NOISY} <= steps[1].decided.keys()
    assert [step.readings for step in steps] == [0, 16, 32, 48]
    assert len(set(read)) == 48
    assert min(read) >= 30
    again = replay(spoilt, rounds, tmp_path, lambda *_: None)
    assert [step.decided for step in again] == [step.decided for step in steps]


def test_reading_everything_at_random_is_full_supervision(cohort):
    results = simulate(cohort, plan_of("random", step=0.25, noise=0.2))
    result = results.strategies["random"]
    assert [point.fraction for point in result.curve] == [0.25, 0.5, 0.75, 1]
    assert result.curve[-1].score == results.full_supervision > 0.5
    near = [p.fraction for p in result.curve if p.score >= results.full_supervision - 0.005]
    assert near[0] - 0.25 < result.labels_to_match <= near[0]


def test_each_learner_is_held_to_itself_and_to_the_best_and_a_control_splits_the_gain(cohort):
    results = simulate(cohort, plan_of("auto", "random", step=0.5, noise=0.3))
    auto, random = results.strategies.values()
    [control] = results.controls.values()
    kernel, attention = results.all_labels["kernel"].mean, results.all_labels["attention"].mean
    assert control.curve[-1].score == kernel == results.full_supervision > attention + 0.005
    assert random.curve[-1].score == attention
    assert random.labels_to_match is not None
    assert random.match_best.fraction is None
    assert auto.match_own == auto.match_best
    by_learner, by_picks = control.gain_over_random.mean, auto.gain_over_control.mean
    assert by_learner + by_picks == pytest.approx(auto.gain_over_random.mean)


def test_test_labels_stay_clean_whatever_the_reader_says(cohort):
    assert simulate(cohort, plan_of("random", step=1, noise=1)).full_supervision < 0


def test_too_few_labels_for_a_model_score_as_a_constant_guess(cohort):
    result = simulate(cohort, plan_of("pathal", step=2, until=4)).strategies["pathal"]
    assert [(point.readings, point.score) for point in result.curve] == [(2, 0), (4, 0)]
    assert result.labels_to_match is None


def test_an_interrupted_simulation_resumes_to_the_same_curves(cohort, home, monkeypatch):
    plan = plan_of("pathal", step=0.3, until=0.6)

    def stop_in_the_second_fold(_stage, done):
        if done > 0.85:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(cohort, plan, stop_in_the_second_fold)
    kept = {path: path.stat().st_ino for path in (home / "simulations").iterdir()}
    resumed = simulate(cohort, plan)
    assert len(kept) >= 5
    assert kept == {path: path.stat().st_ino for path in kept}

    monkeypatch.setenv("PATHAL_HOME", str(home / "afresh"))
    assert curves(resumed) == curves(simulate(cohort, plan))


def test_other_conditions_do_not_reuse_a_cached_curve(cohort):
    changes = ({}, {"noise": 0.3}, {"seed": 1})
    plans = [plan_of("random", step=0.5, until=0.5, **change) for change in changes]
    assert len({simulate(cohort, plan).strategies["random"].mean_score for plan in plans}) == 3


def test_patient_awareness_covers_more_patients(cohort):
    variants = variants_of(RoundSettings(), ["margin"], patient_aware=["ranked"])
    results = simulate(cohort, Plan(variants=variants, folds=2, step=0.3, until=0.3)).strategies
    plain, aware = results["margin"], results["margin, ranked patients"]
    assert plain.curve[0].patients_covered < aware.curve[0].patients_covered
    assert aware.gain_over_plain.mean == pytest.approx(aware.mean_score - plain.mean_score)


def test_the_last_step_is_cut_short_and_endless_plans_are_refused():
    assert plan_of("random", step=0.25, until=0.6).fractions(100) == [0.25, 0.5, 0.6]
    with pytest.raises(PathalError, match="Raise --step"):
        plan_of("random", step=1e-9).fractions(100)
