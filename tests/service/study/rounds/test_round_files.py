"""A round's model and evidence, once they are damaged or hold a patient who is erased."""

import os
import zipfile
from pathlib import Path

import pytest
from pydantic_core import from_json, to_json
from safetensors.numpy import load_file

from pathal.cli.checks import examine
from pathal.platform.backup import restore
from pathal.study.rounds import model_file
from tests.support.lab import Study

FIRST_RELEASE = Path(__file__).parents[2] / "releases" / "format-0001.zip"


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def garble(path):
    path.write_bytes(path.read_bytes()[:-8] + b"garbled!")


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


@pytest.fixture
def released(database, open_lab):
    restore(database, FIRST_RELEASE, lambda *_: None)
    return Study(open_lab(database), "study")


def erase_patient_of(study, slide):
    [patient] = study.admin.items("patients", search=slide["patient"])
    job = study.admin.call("DELETE", f"patients/{patient['id']}")
    assert study.follow(f"jobs/{job['id']}")["state"] == "done"


def refusals(study, number, folder):
    return [
        study.admin.refusal("GET", f"rounds/{number}/model"),
        study.admin.refusal("GET", f"rounds/{number}/model-card"),
        study.admin.refusal("POST", "predictions", {"folder": str(folder), "round": number}),
    ]


def test_a_damaged_model_is_refused_until_it_is_mended(flagged, settings, folder):
    study = flagged()
    [path] = settings.rounds_folder.rglob("model.safetensors")
    whole = path.read_bytes()
    for damage in (garble, truncate, Path.unlink):
        damage(path)
        for status, message in refusals(study, 1, folder):
            assert (status, "Launch a new round" in message) == (409, True)
        assert "model is missing or damaged" in next(examine(settings, ["rounds"])).detail
    path.write_bytes(whole)
    assert study.admin.send("GET", "rounds/1/model").content == whole
    assert next(examine(settings, ["rounds"])).fix is None


@pytest.mark.parametrize("damage", [truncate, Path.unlink])
def test_screens_and_erasures_do_without_damaged_evidence(flagged, settings, damage):
    study = flagged(controls_per_flag=0)
    [path] = settings.rounds_folder.rglob("evidence.safetensors")
    damage(path)
    reviewer = study.member("reviewer-1", "reviewer")
    assignment = reviewer.next("review")
    reviewer.answer(assignment, "low")
    slide = study.slide(assignment)
    for shown in (slide, reviewer.get(f"/assignments/{assignment['id']}/evidence")):
        assert shown["model"]["prediction"]
        assert "A new round" in shown["model"]["problem"]
    assert study.admin.refusal("GET", "geojson")[0] == 409
    assert next(examine(settings, ["rounds"])).fix

    erase_patient_of(study, slide)
    assert not path.exists()
    study.run_round()
    finding = next(examine(settings, ["rounds"]))
    assert (finding.fix, "round 1 of 'study'" in finding.detail) == (None, True)


@pytest.mark.parametrize("doubt", [None, 0.18])
def test_a_released_flags_sentence_becomes_numbers_and_reads_as_before(
    database, open_lab, tmp_path, doubt
):
    table, backup = "tables/pool_entries.jsonl", tmp_path / "backup.zip"
    with zipfile.ZipFile(FIRST_RELEASE) as released, zipfile.ZipFile(backup, "w") as changed:
        stored = from_json(released.read(table))
        if doubt:
            stored["reason"] = (
                "Number 7 by doubt: the chance that the label is wrong is put at 18%."
            )
        for name in released.namelist():
            changed.writestr(name, to_json(stored) if name == table else released.read(name))
    restore(database, backup, lambda *_: None)
    [stay] = Study(open_lab(database), "study").admin.items("noisy-pool", history=True)
    assert (stay["reason"], stay["doubt"]) == (stored["reason"], doubt)


def test_an_erasure_withdraws_the_released_models_that_hold_the_patient(released, settings, folder):
    rows = released.admin.items("rounds/2/slides")
    erase_patient_of(released, next(row for row in rows if row["standing"] == "held_out"))
    assert not any(round_["withdrawal"] for round_ in released.admin.items("rounds"))

    erase_patient_of(released, next(row for row in rows if row["standing"] == "labelled"))
    assert not list(settings.rounds_folder.rglob("model.safetensors"))
    withdrawal = released.admin.get("rounds/2")["withdrawal"]
    assert "was erased" in withdrawal
    assert set(refusals(released, 2, folder)) == {(409, withdrawal)}
    assert next(examine(settings, ["rounds"])).fix is None
    assert released.admin.send("GET", "report").status_code == 200


def test_a_large_released_model_is_kept_if_it_only_predicted_the_patient(
    released, settings, monkeypatch
):
    monkeypatch.setattr(model_file, "_SPANNED_SLIDES", 5)
    rows = released.admin.items("rounds/1/slides")
    labelled = {row["patient"] for row in rows if row["standing"] != "unlabelled"}
    erase_patient_of(released, next(row for row in rows if row["patient"] not in labelled))
    assert not released.admin.get("rounds/1")["withdrawal"]
    assert load_file(next(settings.rounds_folder.glob("*/1/*/model.safetensors")))


def test_a_new_model_outlives_an_erasure_unless_a_class_was_that_patients_alone(lab, folder, rows):
    study = lab.project(labels="low,middle,high,rare", test_share=0)
    study.import_rows(folder, [rows[0] | {"label": "rare"}, *rows[1:]], labelled=30)
    study.run_round()
    erase_patient_of(study, rows[9])
    assert study.admin.send("GET", "rounds/1/model").status_code == 200
    erase_patient_of(study, rows[0])
    assert study.admin.get("rounds/1")["withdrawal"]
