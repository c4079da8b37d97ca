from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import hypergeom

from pathal.core.errors import PathalError
from pathal.core.finishing import UNREAD, Attempt, Design, Goal, Outcome, assess, bound, outcomes_of
from pathal.core.labels import LabelScheme

TWO = LabelScheme.from_text("benign,tumour")


def attempt_on(label, drawn, tolerance, risk=0.045):
    size = len(label)
    design = Design(
        number=1, seed=0, risk=risk, population=size, sample=len(drawn), tolerance=tolerance
    )
    places = np.arange(size)
    return Attempt(design, places, np.array(label), np.zeros(size), np.isin(places, drawn))


def play(goal, attempt, answers):
    """Looks after every reading of the sample, and reads a doubtful slide beside each error."""
    label = np.full(len(answers), UNREAD)
    while not (
        found := assess(goal, TWO, label, attempt, outcomes_of(goal, TWO, label, attempt))
    ).met:
        assert found.bound is None
        rows = np.append(found.to_read[:3], found.spare[: min(1, found.against)])
        label[rows] = answers[rows]
    return found


def test_the_chances_and_limits_are_scipys():
    rng = np.random.default_rng(0)
    for population in [*range(2, 30), 1000, 10_000, 1_000_000]:
        sample = int(rng.integers(1, min(population, 3000)))
        seen, risk = int(rng.integers(min(sample, 40) + 1)), rng.uniform(0.001, 0.2)
        unseen = bound.most_unseen(population, sample, seen, risk)

        def chance(unseen, population=population, sample=sample, seen=seen):
            errors = seen + unseen + 1
            return hypergeom.cdf(seen, population, errors, sample) if errors <= population else 0

        if unseen < population - sample:
            assert bound.chance_to_overlook(population, sample, seen, unseen) == pytest.approx(
                chance(unseen), rel=1e-6
            )
            assert chance(unseen) <= risk
            assert bound.smallest_sample(population, seen, unseen, risk) <= sample
        assert unseen == 0 or chance(unseen - 1) > risk
        assert bound.tolerance(population, sample, unseen, risk) >= seen
        assert unseen == 0 or bound.tolerance(population, sample, unseen - 1, risk) < seen


def test_each_limit_covers_every_true_count():
    population, sample, seen = 60, 17, np.arange(18)
    low = seen + [bound.fewest_unseen(population, sample, x, 0.05) for x in seen]
    high = seen + [bound.most_unseen(population, sample, x, 0.05) for x in seen]
    for true in range(population + 1):
        chances = hypergeom.pmf(seen, population, true, sample)
        assert max(chances @ (true < low), chances @ (true > high)) <= 0.05


def test_all_attempts_together_risk_five_in_a_hundred():
    assert 0.0499 < sum(map(bound.risk_of_attempt, range(1, 2000))) <= 0.05


@pytest.mark.parametrize("error", ["any", "missed"])
def test_over_every_possible_sample_the_bound_fails_at_most_as_often_as_its_risk(error):
    # At 5%, so small a cohort would be read whole, and the test could not fail.
    goal, risk, rng = Goal(max_error=0.25, error=error), 0.3, np.random.default_rng(0)
    label = [1, 1, 1, 0, 0, 0, 0, 0, 0]
    failures = []
    for answers in [np.array([1, 1, 1, 1, 1, 0, 0, 0, 0]), *rng.integers(2, size=(5, 9))]:
        found = [
            play(goal, attempt_on(label, drawn, 5, risk), answers)
            for drawn in combinations(range(9), 5)
        ]
        assert all(each.bound <= goal.max_error for each in found)
        true = [goal.share_of_errors(TWO, each.final, answers) for each in found]
        failures.append(np.mean(np.greater(true, [each.bound for each in found])))
    assert 0 < max(failures) <= risk


class TestAGoalThatIsMet:
    """1,000 slides, of which every fifth is drawn. The sample may show one error, and does."""

    goal = Goal(max_error=0.021)
    attempt = attempt_on([0] * 1000, range(0, 1000, 5), 1)

    @pytest.fixture
    def label(self):
        label = np.where(self.attempt.drawn, 0, UNREAD)
        label[100] = 1
        return label

    def assess(self, label, outcome=None, rows=None):
        outcome = outcomes_of(self.goal, TWO, label, self.attempt) if outcome is None else outcome
        if rows is None:
            return assess(self.goal, TWO, label, self.attempt, outcome)
        row = np.full(1000, -1)
        row[rows] = range(len(rows))
        return assess(self.goal, TWO, label[rows], replace(self.attempt, row=row), outcome)

    def test_accepts_every_unread_slide(self, label):
        found = self.assess(label)
        assert (found.met, len(found.accepted), found.bound) == (True, 800, 0.021)

    def test_is_not_met_while_an_answer_is_awaited(self, label):
        label[500] = UNREAD
        assert self.assess(label).to_read.tolist() == [500]

    def test_counts_a_deferred_slide_against_the_model(self, label):
        outcome = outcomes_of(self.goal, TWO, label, self.attempt)
        outcome[500] = Outcome.AGAINST
        assert self.assess(label, outcome).accepted.max() == 499

    def test_is_reopened_by_a_correction_and_never_helped_by_one(self, label):
        outcome = outcomes_of(self.goal, TWO, label, self.attempt)
        label[100], label[500] = 0, 1
        found = self.assess(label, outcome)
        assert (found.met, found.against, found.accepted.max()) == (False, 2, 499)

    def test_owes_nothing_to_readings_beside_the_sample(self, label):
        label[[1, 2, 3]] = 1, 1, 0
        found = self.assess(label)
        assert (found.met, found.against, found.answered) == (True, 1, 200)

    def test_keeps_an_erased_error_and_counts_an_erased_slide_that_had_no_answer(self, label):
        label[500] = UNREAD
        assert self.assess(label, rows=np.setdiff1d(range(1000), [100, 500])).against == 2

    def test_is_reopened_when_the_cohort_shrinks(self, label):
        found = self.assess(label, rows=np.arange(900))
        assert (found.met, found.tolerance, found.accepted.max()) == (False, 0, 99)

    def test_needs_new_slides_read_and_tolerates_no_more_for_them(self, label):
        found = self.assess(np.append(label, [UNREAD] * 1000))
        assert (sorted(found.to_read), found.tolerance) == (list(range(1000, 2000)), 1)


def test_each_kind_of_error_counts_what_it_says():
    grades = LabelScheme.from_text("isup")
    final, reading = np.array([0, 0, 1, 2, 5, 0]), np.array([0, 1, 0, 4, 5, 3])
    shares = [
        Goal(max_error=0.1, error=error).share_of_errors(grades, final, reading)
        for error in ("any", "far", "missed")
    ]
    assert shares == [4 / 6, 2 / 6, 2 / 4]
    for error, remedy in (("far", "ordered grades"), ("missed", "class named benign")):
        with pytest.raises(PathalError, match=remedy):
            Goal(max_error=0.1, error=error).errors(LabelScheme.from_text("a,b,c"))
