"""How often each 95% interval holds the true value, on cohorts drawn from a known population."""

from collections import defaultdict

import numpy as np
import pytest
from scipy.special import expit, ndtr
from scipy.stats import binomtest

from pathal.core import intervals, metrics
from pathal.core.areas.closeness import closeness
from pathal.core.evaluation import Answers
from pathal.core.evaluation.groups import labels_from, scores_of
from pathal.core.evaluation.ranking import auroc
from pathal.core.evaluation.reliability import _slope
from pathal.core.labels import LabelScheme
from pathal.reports.dashboard.review_yield import Draw, share_wrong

COHORTS = 250
# With so many cohorts, a true coverage of 95% shows as under 91% once in 300 times.
LEAST_COVERAGE = 0.91
GRADES = LabelScheme.from_text("a,b,c,d", ordinal=True)
EDGES = np.array([-2.0, 1.0, 3.5])


def draw(rng, patients, most_slides, signal):
    """A patient's slides share part of their grade, and part of the model's error."""
    patient = np.repeat(np.arange(patients), rng.integers(1, most_slides + 1, patients))

    def effect():
        return 0.6 * rng.normal(size=patients)[patient] + 0.8 * rng.normal(size=len(patient))

    seen = signal * effect()
    hidden = seen + 1.7 * effect()
    at_least = expit(seen[:, None] - EDGES * signal / 3)
    chances = -np.diff(at_least, axis=1, prepend=1, append=0)
    truth = np.searchsorted(EDGES * signal / 3, hidden)
    answers = Answers(GRADES, truth, labels_from(chances, GRADES), chances, patient)
    return answers, np.column_stack([seen, hidden])


def estimates(answers, numbers):
    truth, predicted, patient = answers.truth, answers.predicted, answers.patient
    cut, scores = answers.cuts[1], scores_of(answers)
    return {
        "accuracy": intervals.mean(truth == predicted, patient),
        "sensitivity": intervals.mean(cut.predicted[cut.truth], patient[cut.truth]),
        "balanced accuracy": scores.balanced_accuracy,
        "QWK": scores.score,
        "kappa": metrics.kappa_estimate(truth, predicted, patient, 4, quadratic=False),
        "concordance": metrics.concordance(numbers, patient),
        "AUROC": auroc([cut], patient),
        "mean AUROC": scores.auroc,
        "AUROC within groups": auroc([cut], patient, patient % 3),
        "Brier score": intervals.mean(np.square(cut.chance - cut.truth), patient),
        "slope": _slope(cut.truth, cut.chance, patient),
    }


@pytest.mark.parametrize(
    ("patients", "most_slides", "signal"), [(60, 1, 3), (25, 20, 2), (50, 6, 8)]
)
def test_each_interval_holds_the_truth_about_19_times_in_20(patients, most_slides, signal):
    rng = np.random.default_rng(0)
    true = estimates(*draw(rng, 100_000 // most_slides, most_slides, signal))
    held = defaultdict(list)
    for _ in range(COHORTS):
        for name, found in estimates(*draw(rng, patients, most_slides, signal)).items():
            if found and found.low is not None:
                held[name].append(found.low <= true[name].value <= found.high)
    assert all(len(held[name]) > 0.9 * COHORTS for name in true)
    coverage = {name: np.mean(own) for name, own in held.items()}
    assert min(coverage.values()) >= LEAST_COVERAGE, coverage
    assert np.median(list(coverage.values())) < 0.975, "They are needlessly wide."


@pytest.mark.parametrize(("hits", "trials"), [(0, 5), (1, 5), (5, 5), (81, 263)])
def test_rates_have_the_intervals_of_the_textbook(hits, trials):
    for method, rate in (("wilson", intervals.wilson_rate), ("exact", intervals.exact_rate)):
        found = rate(hits, trials)
        assert (found.low, found.high) == pytest.approx(
            binomtest(hits, trials).proportion_ci(method=method)
        )


@pytest.mark.parametrize(
    ("wrong", "rounds", "controls"), [(0.04, 1, 5), (0.04, 3, 5), (0.1, 1, 50), (0.3, 4, 25)]
)
def test_review_finds_the_share_of_wrong_labels_19_times_in_20(wrong, rounds, controls):
    """Each round flags the 20 most doubted of 1,000 labels, and draws controls from the rest."""
    rng, held = np.random.default_rng(0), []
    for _ in range(COHORTS):
        is_wrong = rng.random(1000) < wrong
        left, known, draws = np.argsort(rng.normal(size=1000) - 1.5 * is_wrong), [], []
        for _ in range(rounds):
            known, left = [*known, *is_wrong[left[:20]]], left[20:]
            drawn = rng.choice(len(left), controls, replace=False)
            draws.append(Draw(known, len(left), is_wrong[left[drawn]].tolist()))
            known, left = known + draws[-1].controls, np.delete(left, drawn)
        found = share_wrong(draws)
        held.append(found.low - 1e-9 <= is_wrong.mean() <= found.high)
    assert np.mean(held) >= LEAST_COVERAGE


@pytest.mark.parametrize(("patients", "most_slides"), [(5, 1), (8, 12), (60, 3)])
def test_the_limits_of_agreement_hold_19_further_differences_in_20(patients, most_slides):
    rng, held = np.random.default_rng(0), []
    for _ in range(COHORTS):
        patient = np.repeat(np.arange(patients), rng.integers(1, most_slides + 1, patients))
        readers = rng.normal(10, 3, len(patient))
        # Most of a difference is the patient's. In all it is standard normal, about 2.
        gaps = 2 + 0.8 * rng.normal(size=patients)[patient] + 0.6 * rng.normal(size=len(patient))
        found = closeness(readers + gaps, readers, patient)
        held.append(ndtr(found.high - 2) - ndtr(found.low - 2))
    assert 0.94 <= np.mean(held) < 0.98
