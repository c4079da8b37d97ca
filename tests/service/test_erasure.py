import shutil

import pytest
from safetensors.numpy import load_file
from sqlalchemy import select

from pathal.slides.models import Patient
from pathal.tables import metadata
from tests.support.images import write_cohort


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


def erase(study, identifier):
    [patient] = study.admin.items("patients", search=identifier)
    job = study.admin.call("DELETE", f"patients/{patient['id']}")
    return study.follow(f"jobs/{job['id']}")["result"]


def test_erasure_leaves_no_trace_but_the_record_that_it_was_done(
    flagged, database, settings, folder, features_folder
):
    study = flagged(controls_per_flag=0)
    reviewer = study.member("reviewer-1", "reviewer")
    assignment = reviewer.next("review")
    assert study.slide(assignment)["patient"] == "MRN-0000"
    reviewer.answer(assignment, "low", comment="a telling comment")
    reviewer.get(f"/assignments/{assignment['id']}/evidence")
    reviewer.rule(assignment, "confirm")
    study.admin.post("reader-studies")
    study.admin.post("predictions", folder=str(folder), manifest="study.csv")
    assert "Wait for it" in study.admin.refusal("DELETE", "patients/1")[1]
    study.admin.call("PUT", "encoding", {"overlap": 0.5})
    study.wait_for_encoding()
    assert len(list(features_folder.rglob("*.safetensors"))) == 2 * 60

    assert erase(study, "MRN-0000") == {"files_kept_for_other_slides": 0}
    assert len(list(features_folder.rglob("*.safetensors"))) == 2 * 57
    [evidence] = settings.rounds_folder.rglob("evidence.safetensors")
    assert load_file(evidence)["direction"].any(axis=1).tolist() == [False] * 3 + [True] * 57
    with database.engine.connect() as connection:
        stored = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    stored += str([file.read_bytes() for file in settings.home.glob("pathal.db*")])
    assert not [
        name for name in ("MRN-0000", "slide-000", "slide-002", "telling") if name in stored
    ]
    assert study.admin.items("audit", action="patient.erased")[0]["detail"] == {"slides": 3}
    assert (folder / "slide-000.png").exists()

    report = study.import_folder(folder, manifest="study.csv")
    assert (report["new"], len(report["problems"])) == (0, 3)
    assert study.run_round()["metrics"]["training_slides"] == 57


def test_an_identifier_that_a_manifest_has_corrected_is_not_kept(lab, database, folder):
    study, rows = lab.project(), write_cohort(folder, 3)
    study.import_rows(folder, rows)
    study.import_rows(folder, [row | {"patient": "the-right-one"} for row in rows])
    with database.transaction() as session:
        assert session.scalars(select(Patient.identifier)).all() == ["the-right-one"]
    assert study.admin.get("overview")["patients"] == 1


def test_another_patients_copy_of_the_image_keeps_its_features(lab, folder):
    study, rows = lab.project(test_share=0), write_cohort(folder, 6)
    shutil.copy(folder / rows[0]["file"], folder / "the-copy.png")
    study.import_rows(folder, [*rows, {"file": "the-copy.png", "patient": "other"}])
    assert erase(study, "MRN-0000") == {"files_kept_for_other_slides": 1}
    assert not study.slides(has_findings=True)
    assert study.run_round()["metrics"]["training_slides"] == 4
