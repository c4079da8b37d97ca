"""A model on another hospital's slides: its score there, and which slides it is not used to."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from pathal.core.settings import Settings
from tests.support.commands import on_sqlite_only, run_command, run_plain_command
from tests.support.images import CLASSES, write_manifest

WIDTH = 24
CENTRES, STAIN = np.split(np.random.default_rng(0).normal(size=(4, WIDTH)), [3])


def table(name, count, seed, shift=0.0, **columns):
    """Rows that are both a manifest and features, with two slides for each patient."""
    rng = np.random.default_rng(seed)
    return [
        {"file": f"{name}-{n}", "patient": f"{name}{n // 2}", "site": name, "label": CLASSES[n % 3]}
        | columns
        | {f"f{at}": value for at, value in enumerate(point)}
        for n in range(count)
        for point in [CENTRES[n % 3] + shift * STAIN[0] + rng.normal(size=WIDTH)]
    ]


HOME = table("home", 150, 1)


@pytest.fixture
def trained(lab, folder):
    def train(rows=HOME, settings=None, **options):
        study = lab.project(**{"test_share": 0} | options)
        study.import_folder(folder, features=write_manifest(folder / "own.csv", rows).name)
        study.run_round(**settings or {"informative": 0})
        return study

    return train


def predict(study, folder, rows, **request):
    slides = study.predict(features=str(write_manifest(folder / "new.csv", rows)), **request)
    job = study.admin.items("predictions")[0]
    return slides, job["summary"], f"predictions/{job['id']}"


def test_a_labelled_cohort_is_scored_and_its_shifted_site_is_flagged(trained, folder):
    study, rows = trained(), table("near", 60, 2) + table("far", 40, 3, shift=1.5)
    for row in rows[::7]:
        row["label"] = "high"
    rows[1]["label"], rows[2]["label"] = "", "grade X"
    slides, summary, path = predict(study, folder, rows)
    unlike = np.array([each["unlike_training"] for each in slides])
    assert (unlike[:60].mean() < 0.1, unlike[60:].mean() > 0.9) == (True, True)
    assert (summary["graded"], summary["unlike_training"]) == (100, unlike.sum())
    assert "First, row 4: 'grade X' is not one of the labels" in summary["notes"][-2]
    assert "The test score may not hold" in summary["notes"][-1]

    scores = study.admin.get(f"{path}/scores")
    scored = [each for each in slides if each["label"]]
    truth, guess = (
        np.array([CLASSES.index(own[key]) for own in scored]) for key in ("label", "model_label")
    )
    found, high = scores["evaluation"], [each["probabilities"]["high"] for each in scored]
    assert (scores["score"]["slides"], found["patients"]) == (98, 50)
    assert scores["score"]["value"] == pytest.approx(
        cohen_kappa_score(truth, guess, weights="quadratic")
    )
    assert found["per_slide"]["detections"][-1]["auroc"]["value"] == pytest.approx(
        roc_auc_score(truth == 2, high)
    )
    assert [part["column"] for part in found["breakdowns"]] == [
        "Site",
        "Likeness to the training set",
    ]
    page = study.admin.send("GET", f"{path}/report").text
    assert all(part in page for part in ("ROC curves", "Calibration", "By Site"))
    assert "near-1" not in page


def test_the_score_leaves_out_what_was_trained_on_or_sealed_and_follows_an_erasure(trained, folder):
    study = trained(sealed_share=0.1)
    namesake = table("other", 2, 4, patient=study.by_file(split="train").popitem()[1]["patient"])
    _, _, path = predict(study, folder, HOME)
    assert study.admin.get(f"{path}/scores")["evaluation"] is None
    assert "trained on are left out" in study.admin.refusal("GET", f"{path}/report")[1]

    _, _, path = predict(study, folder, HOME + table("near", 20, 2) + namesake)
    scores = study.admin.get(f"{path}/scores")
    assert (scores["score"]["slides"], "optimistic" in scores["notes"][1]) == (22, True)
    study.erase(namesake[0]["patient"])
    assert study.admin.get(f"{path}/scores")["score"]["slides"] == 20


def test_a_model_of_a_further_question_is_scored_on_that_questions_column(trained, folder):
    def with_answers(rows):
        return [row | {"dense": "yes" if row["label"] == "high" else "no"} for row in rows]

    question = {"key": "dense", "title": "Dense", "kind": "class", "labels": "no,yes"}
    study = trained(with_answers(HOME), {"question": "dense", "informative": 0}, fields=[question])
    slides, _, path = predict(study, folder, with_answers(table("near", 12, 2)))
    assert [each["label"] for each in slides] == ["no", "no", "yes"] * 4
    _, summary, path = predict(study, folder, table("near", 12, 2))
    assert study.admin.get(f"{path}/scores")["score"] is None
    assert not any("abels" in note for note in summary["notes"])


@pytest.mark.parametrize("strategy", ["auto", "pathal"])
def test_a_round_flags_a_shifted_site_and_gives_it_no_pseudo_label(trained, strategy):
    unread = table("home2", 60, 2, label="") + table("far", 40, 3, shift=1.5, label="")
    settings = {"strategy": strategy, "informative": 0, "confident": 100}
    study = trained(HOME + unread, settings)
    unlike = study.by_file(unlike_training=True)
    assert sum(file.startswith("far") for file in unlike) > max(35, len(unlike) - 6)
    guessed = {each["file"] for each in study.admin.items("pseudo-labels")}
    assert len(guessed) > 20
    assert guessed.isdisjoint(unlike)
    assert f"trained on: {len(unlike)}." in study.admin.get("rounds/1")["note"]
    rows = study.admin.items("rounds/1/slides")
    assert {each["file"] for each in rows if each["unlike_training"]} == unlike.keys()


@on_sqlite_only
def test_a_downloaded_model_gives_the_same_score_and_flags(trained, folder, settings, tmp_path):
    study, model, report = trained(), tmp_path / "model.safetensors", tmp_path / "score.html"
    model.write_bytes(study.admin.send("GET", "rounds/1/model").content)
    rows = [{"Dx": row.pop("label")} | row for row in table("far", 30, 3, shift=1.5)]
    call = [
        "predict",
        "--features",
        write_manifest(folder / "new.csv", rows),
        "--column",
        "label=Dx",
    ]
    inside = run_command(settings, *call, "--project", "study")
    elsewhere = Settings(home=tmp_path / "elsewhere")
    assert run_command(elsewhere, *call, "--model", model) == inside
    assert inside["scores"]["score"]["slides"] == 30
    said = run_plain_command(elsewhere, *call, "--model", model, "--report", report)
    assert "Quadratic weighted kappa" in said
    assert f"Unlike the training set: {inside['unlike_training']}." in said
    assert "ROC curves" in report.read_text()
