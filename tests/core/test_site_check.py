import json

import numpy as np
import pytest
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import balanced_accuracy_score
from typer.testing import CliRunner

from pathal.cli import app
from pathal.core.evaluation import Answers, evaluate
from pathal.core.evaluation.grouping import group_by
from pathal.core.evaluation.groups import group_alone
from pathal.core.evaluation.probing import _cross_validated, at_most_slides, probe
from pathal.core.labels import LabelScheme
from pathal.reports.evaluation.sections import evaluation_sections
from pathal.reports.site_check import site_warnings

SCHEME = LabelScheme.from_text("benign,cancer")


def two_hospitals(slides=400, share=0.86, seed=0):
    """At each, this share of the labels is the hospital's own."""
    rng = np.random.default_rng(seed)
    site = np.arange(slides) % 2
    truth = np.where(rng.random(slides) < share, site, 1 - site)
    return rng, site, truth, {"Site": [("north", "south")[own] for own in site]}


def evaluated(truth, odds, columns):
    chances = np.column_stack([expit(-odds), expit(odds)])
    return evaluate(Answers.of(SCHEME, truth, odds > 0, chances, range(len(truth))), columns)


def test_a_model_that_knows_only_the_hospital_is_accurate_at_each_and_is_found_out():
    rng, site, truth, columns = two_hospitals()
    odds = 4 * site - 2 + rng.normal(size=400) / 1.2
    found = evaluated(truth, odds, columns)
    [part] = found.breakdowns
    for at, group in enumerate(part.groups):
        assert group.labels == np.bincount(truth[site == at]).tolist()
        assert group.scores.score.value > 0.8
        expected = balanced_accuracy_score(truth[site == at], odds[site == at] > 0)
        assert group.scores.balanced_accuracy.value == pytest.approx(expected)
        assert expected < 0.56
    assert part.alone.score.value == pytest.approx(np.mean(truth == site))
    assert part.auroc_within.low < 0.5 < part.auroc_within.high
    [warning] = site_warnings(found, None)
    assert warning.text.startswith("The model may have learnt the site")


def test_one_class_a_hospital_leaves_nothing_to_compare_and_is_warned_of():
    _, site, truth, columns = two_hospitals(share=1)
    found = evaluated(truth, 4.0 * site - 2, columns)
    assert [group.scores.balanced_accuracy for group in found.breakdowns[0].groups] == [None, None]
    assert "no group has both kinds" in site_warnings(found, None)[0].text


@pytest.mark.parametrize(("share", "signal", "slides"), [(0.5, 1.5, 60), (0.86, 4, 200)])
def test_a_model_that_knows_the_diagnosis_is_seldom_accused(share, signal, slides):
    alarms = 0
    for seed in range(40):
        rng, _, truth, columns = two_hospitals(slides, share, seed)
        found = evaluated(truth, signal * (truth - 0.5) + rng.normal(size=slides), columns)
        alarms += found.breakdowns[0].confounded
    assert alarms <= 1


def test_the_probe_fails_at_a_hospital_that_it_has_not_seen():
    rng, site, truth, columns = two_hospitals(share=0.5)
    points = rng.normal(size=(400, 8))
    points[np.arange(400), site] += 3 * truth  # Cancer looks different at each.
    [column] = probe(SCHEME, points, truth, np.arange(400), columns).columns
    assert column.seen.auroc_within.value > 0.85
    assert column.left_out_auroc_within.value < 0.65
    assert not column.seen.confounded


def test_the_probe_is_a_linear_discriminant_that_never_sees_the_patient():
    rng, site, truth, _ = two_hospitals(share=0.5)
    points, patient = rng.normal(size=(400, 3)) + truth[:, None], np.arange(400)
    patient[:100] //= 2  # These have a slide at each hospital.
    others = (site == 1) & (np.arange(400) >= 100)
    fitted = LinearDiscriminantAnalysis(priors=[0.5, 0.5]).fit(points[others], truth[others])
    ours = _cross_validated(points, truth, site, patient, 2)[site == 0]
    assert ours == pytest.approx(fitted.predict_proba(points[site == 0]), abs=0.03)


def test_the_group_alone_cannot_look_up_a_patients_own_labels():
    patient = np.arange(400) // 4
    truth = np.random.default_rng(0).integers(2, size=100)[patient]
    assert group_alone(SCHEME, truth, patient, patient).score.value < 0.6


def test_sixty_small_sites_are_folded_and_still_not_compared_with_each_other():
    rng = np.random.default_rng(0)
    site = np.r_[np.arange(120) % 3, 3 + np.arange(456) % 57]
    truth = (rng.random(576) < np.where(site % 2, 0.9, 0.1)).astype(int)
    found = evaluated(truth, site % 2 - 0.5, {"Site": [f"{own:02}" for own in site]})
    *large, small = found.breakdowns[0].groups
    assert [group.name for group in (*large, small)] == ["00", "01", "02", "57 smaller groups"]
    assert (sum(small.labels), small.scores.auroc.value) == (456, 0.5)
    assert found.breakdowns[0].confounded


def test_numbers_are_cut_into_quarters_and_what_may_name_a_patient_is_not_shown():
    def names(values):
        grouping = group_by(values, np.arange(len(values)) // 2, is_kept=True)
        return grouping and [row.name for row in grouping.rows]

    ages = [*map(str, range(5, 45)), *[None] * 4]
    quarters = ["Up to 15", "Over 15, up to 24", "Over 24, up to 34", "Over 34"]
    assert names(ages) == [*quarters, "Not recorded"]
    record_numbers = [str(7_301_117 + 4_513 * row) for row in range(40)]
    assert not any(own in str(names(record_numbers)) for own in record_numbers)
    assert names([*"a" * 10, *"b" * 10, *["Doe"] * 8]) == ["a", "b", "1 smaller group"]
    assert names([*map(str, range(20)), "nan", "inf"]) is None
    assert names([f"MRN-{row // 2}" for row in range(40)]) is None
    assert names(["same"] * 40) is None


@pytest.mark.parametrize(("share", "expected"), [(0.86, 0.86), (0.5, 0.5), (None, None)])
def test_an_audit_says_how_well_the_site_alone_predicts(tmp_path, monkeypatch, share, expected):
    monkeypatch.setenv("PATHAL_HOME", str(tmp_path / "home"))
    rng = np.random.default_rng(0)
    site = np.arange(200) % 2
    labels = np.where(rng.random(200) < (share or 0.5), site, 1 - site)
    rows = [f"s{row},{'ab'[labels[row]]},{site[row] if share else ''}" for row in range(200)]
    (tmp_path / "m.csv").write_text("\n".join(["file,label,site", *rows]))
    rows = [f"s{row},{site[row] + rng.normal() / 9},{rng.normal()}" for row in range(200)]
    (tmp_path / "f.csv").write_text("\n".join(["slide_id,f0,f1", *rows]))
    monkeypatch.chdir(tmp_path)
    command = "audit m.csv --features f.csv --out a.csv --json"
    found = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert found["site_only"] == pytest.approx(expected, abs=0.07)
    assert any("site alone" in note for note in found["notes"]) == (share == 0.86)


def test_of_many_columns_only_the_site_and_the_suspects_are_open():
    rng, site, truth, columns = two_hospitals()
    columns |= {name: list(rng.choice(["x", "y"], 400)) for name in "abc"}
    found = evaluated(truth, 4.0 * site - 2, columns | {"lab": columns["Site"]})
    folded = [each.title for each in evaluation_sections("", "", found) if each.folded]
    assert folded == ["By a", "By b", "By c"]


def test_a_very_large_cohort_is_sampled_by_patient():
    patient = np.arange(1000) % 100
    assert np.bincount(np.bincount(patient[at_most_slides(patient, 200)], minlength=100))[10] == 20
    assert at_most_slides(patient, 1000).tolist() == list(range(1000))
