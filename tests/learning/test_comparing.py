import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from pathal.core.labels import LabelScheme
from pathal.core.round_settings import Standing
from pathal_worker.comparing import cross_validate, gain
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.state import CohortState

TWO = LabelScheme.from_text("a,b", ordinal=False)


def labelled(target, patient):
    return CohortState(np.full(len(target), Standing.LABELLED), np.array(target), np.array(patient))


def test_features_that_only_recognise_the_patient_lose_to_those_that_show_the_class():
    rng, patient = np.random.default_rng(0), np.arange(240) // 4
    state = labelled(patient % 2, patient)
    noise = rng.normal(size=(240, 1, 32))
    of_patient = rng.normal(size=(60, 1, 32))[patient] + 0.1 * noise
    of_class = noise + 0.7 * state.target[:, None, None]
    blind, seeing = (
        cross_validate(FeatureBags.from_arrays(list(own)), state, TWO)
        for own in (of_patient, of_class)
    )
    assert np.mean(blind == state.target) < 0.65
    assert gain(state, blind, seeing, TWO).verdict == "better"
    assert gain(state, seeing, blind, TWO).verdict == "worse"


def test_the_interval_of_a_gain_allows_for_errors_that_come_by_patient():
    rng, patient = np.random.default_rng(0), np.arange(200) // 4
    state = labelled(np.arange(200) % 2, patient)

    def answers(error):
        return state.target ^ (rng.random(50) < error)[patient]

    gains = [gain(state, answers(0.3), answers(0.2), TWO) for _ in range(200)]
    assert sum(each.low <= 0.1 <= each.high for each in gains) >= 184


def test_a_gain_on_a_few_patients_gets_no_interval_and_no_verdict():
    state = labelled(np.arange(100) % 2, np.arange(100) // 2)
    found = gain(state, state.target ^ (state.patient < 5), state.target, TWO)
    assert (found.value, found.low, found.verdict) == (pytest.approx(0.1), None, "unclear")


def test_for_grades_it_is_a_difference_of_kappas():
    truth, before, after = np.random.default_rng(0).integers(3, size=(3, 60))
    kappas = [cohen_kappa_score(truth, own, weights="quadratic") for own in (before, after)]
    grades = LabelScheme.from_text("a,b,c", ordinal=True)
    found = gain(labelled(truth, range(60)), before, after, grades)
    assert found.value == pytest.approx(kappas[1] - kappas[0])
