"""Held-out patients stay held out, and there are some."""

import shutil

import pytest

from pathal.study.predictions.seal import SEALED
from tests.support.commands import on_sqlite_only
from tests.support.images import write_cohort


def trained_on(study):
    number = study.run_round(informative=0, noisy=0)["number"]
    rows = study.admin.items(f"rounds/{number}/slides")
    return {row["file"] for row in rows if row["standing"] != "held_out"}


@pytest.fixture
def sided(lab, folder):
    """The first patient is the test set."""
    study, rows = lab.project(), write_cohort(folder, 15)
    sides = [row | {"split": "test" if at < 3 else "train"} for at, row in enumerate(rows)]
    study.import_rows(folder, sides, labelled=15)
    return study, rows


def test_a_slide_given_to_a_test_patient_stays_out_until_the_manifest_is_corrected(sided, folder):
    study, rows = sided
    study.import_rows(folder, [rows[3] | {"patient": "MRN-0000"}], labelled=1)
    slide = study.by_file()["slide-003.png"]
    assert (slide["patient"], slide["state"]) == ("MRN-0000", "unusable")

    assert study.admin.refusal("PATCH", f"/slides/{slide['id']}", {"override": "use"})[0] == 409
    study.admin.call("PATCH", f"/slides/{slide['id']}", {"override": None})
    study.admin.call("PUT", "encoding", {"overlap": 0.5})
    study.import_folder(folder)
    assert "was in the train set" in study.by_file()["slide-003.png"]["problem"]
    assert len(trained_on(study)) == 11

    study.import_rows(folder, rows, labelled=15)
    assert "slide-003.png" in trained_on(study)


@on_sqlite_only
def test_a_test_slide_is_not_trained_on_under_another_patient_or_as_a_later_copy(sided, folder):
    study, rows = sided
    shutil.copy(folder / rows[1]["file"], folder / "copy.png")
    given = [
        rows[0] | {"patient": "MRN-0001"},
        rows[1] | {"file": "copy.png", "patient": "MRN-0001"},
    ]
    study.import_rows(folder, given, labelled=2)
    assert trained_on(study) == {row["file"] for row in rows[3:]}
    assert study.by_file()["slide-001.png"]["state"] == "ready"


@on_sqlite_only
def test_a_patient_who_is_removed_and_imported_again_keeps_their_side(sided, folder):
    study, rows = sided
    study.run_round(informative=0)
    study.admin.call("PATCH", "options", {"test_share": 0})
    for slide_id in study.slides(split="test"):
        study.admin.call("DELETE", f"/slides/{slide_id}")
    study.import_rows(folder, [rows[0] | {"patient": ""}, *rows[1:3]], labelled=3)
    assert trained_on(study) == {row["file"] for row in rows[3:]}


@on_sqlite_only
def test_many_small_imports_give_the_test_set_its_share(lab, folder):
    study = lab.project()
    for batch in range(6):
        rows = write_cohort(folder, 5, first=5 * batch)
        study.import_rows(folder, [row | {"patient": row["file"]} for row in rows])
        study.run_round(informative=1)
    assert len(study.admin.items("patients", split="test")) == 3


@on_sqlite_only
def test_patients_who_all_pass_the_cap_still_give_a_test_patient(lab, folder):
    study = lab.project(max_held_out_slides=2)
    study.import_rows(folder, write_cohort(folder, 24))
    study.run_round()
    assert len(study.admin.items("patients", split="test")) == 1


def test_a_prediction_holds_back_the_slides_that_were_sealed_after_it(sided, folder):
    study, _ = sided
    study.run_round()
    later = write_cohort(folder / "later", 12, first=15)
    assert not any(row["problem"] for row in study.predict(folder=str(folder / "later")))
    study.admin.call("PATCH", "options", {"sealed_share": 0.3})
    study.import_rows((folder / "later").rename(folder / "moved"), later, labelled=12)
    study.run_round()

    [job], sealed = study.admin.items("predictions"), study.by_file(split="sealed")
    rows = study.admin.items(f"predictions/{job['id']}/slides")
    assert {row["file"] for row in rows if row["problem"] == SEALED} == sealed.keys() != set()
    assert sum(job["summary"]["labels"].values()) == 12 - len(sealed)
    assert "model_label" not in str(study.admin.get(f"jobs/{job['id']}"))

    study.admin.post("sealed-set/score", round=1)
    study.lab.work()
    assert study.admin.items("predictions")[0]["summary"]["graded"] == 12
