"""The audit's estimate, on cohorts whose slides resemble the others of their patient."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from pathal.core.labels import LabelScheme
from pathal.core.round_settings import RoundSettings, Standing
from pathal_worker.learning.auto.judge import Judge
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.engines import threads_for
from pathal_worker.learning.state import CohortState


class Table:
    """Slides of `patients` patients, who have one class each unless `mixed`."""

    def __init__(
        self, signal, *, patients=240, slides=(1, 5), shares=(0.5, 0.5), mixed=False, seed=0
    ):
        self.rng = rng = np.random.default_rng(seed)
        self.patient = np.repeat(np.arange(patients), rng.integers(*slides, patients))
        self.classes, count = len(shares), len(self.patient)
        self.truth = rng.choice(self.classes, count, p=shares)[
            slice(None) if mixed else self.patient
        ]
        looks = rng.normal(size=(patients, 20))[self.patient] + rng.normal(0, 0.7, (count, 20))
        self.features = signal * np.eye(20)[self.truth] + looks
        self.labels, self.standing = self.truth.copy(), np.full(count, Standing.LABELLED)

    def spoil(self, share, *, by_patient=False):
        unit = self.patient if by_patient else np.arange(len(self.patient))
        is_hit = (self.rng.permutation(unit.max() + 1) < share * (unit.max() + 1))[unit]
        self.labels = (self.labels + is_hit) % self.classes
        return self

    @property
    def wrong(self):
        return self.labels != self.truth

    def judge(self, *, ordered=False):
        scheme = LabelScheme.from_text(",".join("abcd"[: self.classes]), ordinal=ordered)
        with threads_for(RoundSettings()):
            bags = FeatureBags.from_arrays(list(self.features[:, None]))
            state = CohortState(self.standing, self.labels, self.patient)
            return Judge(bags.fitted(np.arange(len(self.labels))), state, scheme, seed=0)


@pytest.mark.parametrize("layout", [{}, {"mixed": True, "patients": 60, "slides": (6, 14)}])
@pytest.mark.parametrize(("by_patient", "by_slide"), [(0.125, 0), (0, 0.125), (0.125, 0.04)])
def test_it_learns_whether_errors_come_by_slide_or_by_patient(layout, by_patient, by_slide):
    table = Table(4, **layout).spoil(by_patient, by_patient=True).spoil(by_slide)
    judge = table.judge()
    errors = judge.errors()
    assert errors.by_patient == bool(by_patient)
    assert errors.rate.low < table.wrong.mean() < errors.rate.high
    assert errors.rate.value == pytest.approx(table.wrong.mean(), abs=0.04)
    assert average_precision_score(table.wrong, judge.doubt) > 0.85
    assert (judge.doubt > 0.5)[table.wrong].mean() > 0.7
    assert (judge.rival == table.truth)[table.wrong].all()


def test_the_interval_allows_for_mistakes_that_gather_on_ambiguous_slides():
    table = Table(3, patients=600, slides=(1, 2))
    is_ambiguous = np.argsort(abs(table.features[:, 0] - table.features[:, 1]))[:180]
    table.labels[is_ambiguous] = table.rng.integers(2, size=180)
    errors = table.judge().errors()
    assert errors.rate.value < table.wrong.mean() < errors.rate.high < 0.25
    assert f"disagrees with {errors.opposed:.0%}" in errors.describe()


def test_sound_labels_may_have_no_error_at_all():
    rate = Table(4).judge().errors().rate
    assert rate.low == 0
    assert rate.high < 0.04


@pytest.mark.parametrize("by_patient", [False, True])
def test_features_that_cannot_tell_the_classes_apart_give_no_rate(by_patient):
    errors = Table(0).spoil(0.3, by_patient=by_patient).judge().errors()
    assert errors.rate is None
    assert "cannot judge" in errors.describe()


def test_a_stage_that_the_features_barely_show_gives_no_rate_though_some_stages_are_rare():
    table = Table(0.5, patients=600, slides=(1, 2), shares=(0.17, 0.58, 0.23, 0.02))
    assert table.judge(ordered=True).errors().rate is None


def test_the_interval_holds_the_true_share():
    held = []
    for seed in range(20):
        table = Table(3, patients=150, slides=(1, 3), seed=seed).spoil(0.12, by_patient=seed % 2)
        rate = table.judge().errors().rate
        held += [rate.low <= table.wrong.mean() <= rate.high] if rate else []
    assert sum(held) >= 18


def test_a_verdict_on_one_slide_casts_doubt_on_the_rest_of_its_patient():
    table = Table(2, slides=(3, 4)).spoil(0.1, by_patient=True)
    before, first = table.judge().doubt, np.flatnonzero(table.wrong)[::3]
    table.labels[first], table.standing[first] = table.truth[first], Standing.REVIEWED
    after = table.judge().doubt
    assert not after[first].any()
    assert after[first + 1].mean() > before[first + 1].mean() + 0.1
