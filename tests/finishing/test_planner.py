from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from pathal.core.finishing import (
    UNREAD,
    Goal,
    Knowledge,
    assess,
    class_shares,
    forecast_check,
    freeze,
    is_worth_retrying,
    outcomes_of,
    plan,
)
from pathal.core.labels import LabelScheme

TWO = LabelScheme.from_text("benign,tumour")
GOAL = Goal(max_error=0.03)


def cohort(slides=1500, sharpness=0.05, read=200):
    """A model whose probabilities are true, and the answers."""
    rng = np.random.default_rng(0)
    chance = rng.beta(sharpness, sharpness, slides)
    answers = (rng.random(slides) < chance).astype(int)
    label = np.where(np.arange(slides) < read, answers, UNREAD)
    probabilities = np.column_stack([1 - chance, chance])
    return Knowledge(TWO, label, probabilities.argmax(axis=1), probabilities), answers


def look(goal, label, attempt):
    return assess(goal, TWO, label, attempt, outcomes_of(goal, TWO, label, attempt))


def checked(goal, known, answers, seed):
    attempt, label = freeze(goal, known, 1, seed), known.label.copy()
    while not (found := look(goal, label, attempt)).met:
        label[found.to_read] = answers[found.to_read]
    return attempt, label, found


@pytest.mark.parametrize("error", ["any", "missed"])
def test_a_model_that_is_surest_where_it_is_wrong_cannot_pass_the_goal(error):
    goal, (known, answers) = Goal(max_error=0.05, error=error), cohort(600, read=50)
    surest = plan(goal, known).doubtful[::-1]
    answers[surest[known.predicted[surest] == 0][:60]] = 1
    found = [checked(goal, known, answers, seed)[2] for seed in range(150)]
    failed = sum(goal.share_of_errors(TWO, each.final, answers) > each.bound for each in found)
    assert failed <= binom.ppf(0.99, len(found), 0.045)


def test_class_shares_allow_for_a_model_that_errs_one_way():
    goal, (known, answers) = Goal(max_error=0.1), cohort(800)
    answers[np.flatnonzero(known.label == UNREAD)[::12]] = 1
    shares = []
    for seed in range(100):
        attempt, label, found = checked(goal, known, answers, seed)
        shares.append(class_shares(TWO, label, attempt, found)[1])
    true = answers.mean()
    assert np.mean([each.low <= true <= each.high for each in shares]) >= 0.95
    # The least sample that proves 10% leaves a little over that on each side, at 97.5%.
    assert np.median([each.high - each.low for each in shares]) < 0.25
    assert np.mean([each.share for each in shares]) == pytest.approx(true, abs=0.007)
    assert np.mean([each.labelled / 800 for each in shares]) < true - 2 * 0.007


def test_it_learns_while_the_model_doubts_and_then_freezes():
    known, answers = cohort(sharpness=0.2)
    batches = []
    while (step := plan(GOAL, known)).batch:
        rows = step.doubtful[: step.batch]
        assert known.probabilities[rows].max() <= known.probabilities[step.doubtful[-1]].max()
        known.label[rows] = answers[rows]
        batches.append(step.batch)
    assert len(batches) > 2
    assert 0 < freeze(GOAL, known, 1, 0).drawn.sum() < freeze(GOAL, known, 2, 0).drawn.sum()


def test_a_checks_forecast_holds_its_count_four_times_in_five():
    known, _ = cohort(sharpness=0.1, read=30)  # After one batch, probabilities are taken as given.
    rng, held = np.random.default_rng(1), []
    for seed in range(60):
        answers = (rng.random(1500) < known.probabilities[:, 1]).astype(int)
        attempt, label, _ = checked(GOAL, known, answers, seed)
        left = forecast_check(attempt, look(GOAL, known.label, attempt))
        held.append(left.low <= (label != known.label).sum() <= left.high)
    assert 0.7 <= np.mean(held) < 1


def test_readers_who_disagree_put_a_goal_out_of_reach_and_a_wider_one_is_offered():
    known, _ = cohort()
    assert not plan(GOAL, known).is_out_of_reach
    known = replace(known, disagreement=0.3)
    step = plan(Goal(max_error=0.02), known)
    assert step.is_out_of_reach
    wider = plan(Goal(max_error=step.within_reach), known)
    assert not wider.is_out_of_reach
    assert wider.readings_left.likely <= len(known.unread) / 2


def test_neither_a_young_model_nor_a_cohort_that_is_mostly_read_is_called_out_of_reach():
    assert not plan(GOAL, cohort(sharpness=50, read=30)[0]).is_out_of_reach
    assert plan(GOAL, cohort(sharpness=50, read=200)[0]).is_out_of_reach
    assert plan(GOAL, replace(cohort(read=30)[0], disagreement=0.5)).is_out_of_reach
    assert not plan(GOAL, cohort(read=1300)[0]).is_out_of_reach


def test_a_patient_on_whom_the_model_failed_is_accepted_last():
    patient, probabilities = np.arange(400) // 20, np.tile([0.9, 0.1], (400, 1))
    label = np.where(np.arange(400) % 20 < 10, 0, UNREAD)
    label[60:68] = 1
    known = Knowledge(TWO, label, np.zeros(400, int), probabilities, patient)
    assert set(freeze(GOAL, known, 1, 0).row[-10:]) == set(range(70, 80))


def test_many_new_slides_are_worth_a_second_attempt_and_a_few_are_not():
    known, answers = cohort(3000, sharpness=0.02)
    first = Knowledge(TWO, known.label[:1000], known.predicted[:1000], known.probabilities[:1000])
    attempt, label, _ = checked(GOAL, first, answers, 0)
    for size, is_worth in ((1020, False), (3000, True)):
        today = np.append(label, known.label[1000:size])
        now = Knowledge(TWO, today, known.predicted[:size], known.probabilities[:size])
        assert is_worth_retrying(GOAL, now, attempt, look(GOAL, today, attempt)) == is_worth


@pytest.mark.parametrize("error", ["any", "missed"])
@pytest.mark.parametrize(("slides", "read"), [(0, 0), (1, 0), (7, 2), (40, 40), (40, 39)])
def test_the_smallest_cohorts_end_with_a_label_on_every_slide(error, slides, read):
    goal, (known, answers) = Goal(max_error=0.02, error=error), cohort(slides, read=read)
    for own in (known, Knowledge(TWO, known.label)):
        left = plan(goal, own).readings_left
        assert 0 <= left.low <= left.likely <= left.high <= slides - read
        attempt, label, found = checked(goal, own, answers, 0)
        assert (found.bound, (found.final == UNREAD).sum()) == (0, 0)
        assert sum(each.labelled for each in class_shares(TWO, label, attempt, found)) == slides
