import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file
from sqlalchemy import select

from pathal.core.progress import no_progress
from pathal.core.settings import Settings
from pathal.platform.backup import back_up, restore
from pathal.platform.columns import Base
from pathal.platform.database import Database
from pathal.study.cohort.erased import LEFT_OUT
from pathal.study.models.slides import Patient
from tests.support.commands import on_sqlite_only
from tests.support.images import write_cohort, write_features, write_image, write_manifest


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


def traces(database, *names):
    """Those of the names that are in a row, in SQLite's files, or in an upload or its path."""
    with database.engine.connect() as connection:
        stored = str(
            [connection.execute(select(table)).all() for table in Base.metadata.sorted_tables]
        )
    stored += str([file.read_bytes() for file in database.settings.home.glob("pathal.db*")])
    uploads = list(database.settings.uploads_folder.rglob("*"))
    stored += str([uploads, *(file.read_bytes() for file in uploads if file.is_file())])
    return [name for name in names if name in stored]


def stored_features(features_folder):
    return len(list(features_folder.rglob("*.safetensors")))


@pytest.mark.on_both_databases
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
    study.admin.post("reader-studies", readers=1, admins_read=True)
    study.admin.post("predictions", folder=str(folder), manifest="study.csv")
    assert "Wait for it" in study.admin.refusal("DELETE", "patients/1")[1]
    study.admin.call("PUT", "encoding", {"overlap": 0.5})
    study.wait_for_encoding()
    assert stored_features(features_folder) == 2 * 60

    assert study.erase("MRN-0000") == {"files_kept_for_other_slides": 0}
    assert stored_features(features_folder) == 2 * 57
    [evidence] = settings.rounds_folder.rglob("evidence.safetensors")
    assert load_file(evidence)["direction"].any(axis=1).tolist() == [False] * 3 + [True] * 57
    assert not traces(database, "MRN-0000", "slide-000", "slide-002", "telling")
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
    assert study.erase("MRN-0000") == {"files_kept_for_other_slides": 1}
    assert not study.slides(has_findings=True)
    assert study.run_round()["metrics"]["training_slides"] == 4


def test_a_repeated_erasure_finds_nobody_even_after_a_restore(lab, folder, tmp_path):
    study = lab.project()
    study.import_rows(folder / "a", write_cohort(folder / "a", 6))
    newest = max(study.admin.items("patients"), key=lambda patient: patient["id"])
    study.erase(newest["patient"])
    back_up(lab.database, tmp_path / "backup.zip", no_progress)
    study.import_rows(folder / "b", write_cohort(folder / "b", 3, first=6))
    assert study.admin.refusal("DELETE", f"patients/{newest['id']}")[0] == 404

    restored = Database.open(Settings(home=tmp_path / "restored"))
    restore(restored, tmp_path / "backup.zip", no_progress)
    with restored.transaction() as session:
        session.add(patient := Patient(project_id=1))
    assert patient.id > newest["id"]


def test_only_the_patients_own_rows_leave_reports_and_predictions(lab, folder):
    study, rows = lab.project(test_share=0), write_cohort(folder, 18)
    rows = [row | {"patient": {0: "7", 1: "17"}.get(at // 3, "x")} for at, row in enumerate(rows)]
    rows[0]["label"] = rows[3]["label"] = "garbled"
    study.import_rows(folder, rows, labelled=18)
    study.run_round()
    write_image(folder / "new" / "7.png", 0, seed=700)
    study.predict(folder=str(folder / "new"))
    study.predict(folder=str(folder), manifest="study.csv")

    study.erase("7")
    whole, unrelated = study.admin.items("predictions")
    assert (whole["summary"]["graded"], unrelated["summary"]["graded"]) == (15, 1)
    [job] = study.admin.items("jobs", kind="import")
    [problem] = study.admin.get(f"imports/{job['id']}")["result"]["problems"]
    assert (problem["file"], problem["patient"]) == ("slide-003.png", "17")


@on_sqlite_only
def test_records_of_the_patients_own_folder_go_and_errors_lose_their_name(lab, database, folder):
    study, theirs = lab.project(), folder / "MRN-0000"
    rows = write_cohort(theirs, 3)
    study.import_rows(theirs, rows)
    study.import_rows(theirs, rows, dry_run=True)
    study.import_rows(folder, write_cohort(folder, 3, first=3))
    torn = [rows[0] | {"split": "train"}, rows[1] | {"split": "test"}]
    job = study.admin.post(
        "imports", folder=str(folder), manifest=write_manifest(folder / "torn.csv", torn).name
    )
    assert "MRN-0000" in study.follow(f"imports/{job['id']}")["error"]
    study.erase("MRN-0000")
    assert not traces(database, "MRN-0000", "slide-000")
    assert "separates patient [erased]" in study.admin.get(f"imports/{job['id']}")["error"]


def test_they_do_not_come_back_by_another_way(lab, database, folder, features_folder):
    study, rows = lab.project(test_share=0), write_cohort(folder / "old", 15)
    study.import_rows(folder / "old", rows, labelled=15)
    study.erase("MRN-0000")
    study.run_round()
    moved = (folder / "old").rename(folder / "new")
    (moved / "slide-001.png").rename(moved / "renamed.png")
    assert (study.import_folder(moved)["new"], len(study.slides())) == (0, 12)

    predicted = study.predict(folder=str(moved))
    assert [row["problem"] for row in predicted if not row["model_label"]] == [LEFT_OUT] * 3
    (moved / "slide-000.png").unlink()
    for listed in (rows, [{"file": row["file"]} for row in rows]):
        report = study.import_rows(moved, listed)
        assert [each["message"] for each in report["problems"]] == [LEFT_OUT] * 3
    assert not traces(database, "MRN-0000", "slide-000", "slide-001", "slide-002", "renamed")
    assert stored_features(features_folder) == 12


@on_sqlite_only
def test_another_patient_may_have_a_file_of_the_same_name(lab, folder):
    study = lab.project()
    study.import_rows(folder, write_cohort(folder, 4))
    study.erase("MRN-0000")
    write_image(folder / "slide-000.png", 0, seed=100)
    write_image(folder / "later" / "slide-001.png", 0, seed=101)
    listed = [{"file": "slide-000.png", "patient": "other"}, {"file": "later/slide-001.png"}]
    assert study.import_rows(folder, listed)["new"] == 2


@on_sqlite_only
def test_their_rows_of_a_features_table_are_not_stored_again(lab, folder, features_folder):
    study, rows = lab.project(test_share=0), write_cohort(folder, 15)
    features = write_features(folder / "features.csv", rows)
    study.import_rows(folder, rows, labelled=15, features=features.name, dry_run=True)
    assert stored_features(features_folder) == 0
    study.import_rows(folder, rows, labelled=15, features=features.name)
    study.erase("MRN-0000")
    study.run_round()
    study.import_rows(folder, rows, labelled=15, features=features.name)
    assert sum(bool(row["model_label"]) for row in study.predict(features=str(features))) == 12
    assert stored_features(features_folder) == 12


def test_their_uploads_go_though_no_slide_was_made_of_them(lab, database, folder):
    study, rows = lab.project(), write_cohort(folder, 6)
    for row in rows:
        content = (folder / row["file"]).read_bytes()
        row["file"] = f"{row['patient']}/{row['file']}"
        uploads = Path(study.upload(row["file"], content).json()["folder"])
    study.upload("a copy.png", first := (folder / "slide-000.png").read_bytes())
    study.import_rows(uploads, [rows[0], rows[1] | {"mpp": "coarse"}, *rows[2:]])
    study.erase("MRN-0000")
    assert not traces(database, "MRN-0000", "slide-001", "a copy")

    assert study.upload("again.png", first).status_code == 409
    write_image(folder / "later.png", 0, seed=100)
    study.upload("later.png", (folder / "later.png").read_bytes())
    study.import_rows(uploads, [{"file": "later.png", "patient": "mrn-0000"}])
    assert not traces(database, "later.png")
    assert len(list(uploads.rglob("*.png"))) == 3


@pytest.mark.parametrize("corrected", ["before", "after"])
def test_a_slide_that_a_corrected_manifest_gives_them_goes_too(lab, database, folder, corrected):
    study, rows = lab.project(), write_cohort(folder, 6)
    sides = [row | {"split": "test" if at < 3 else "train"} for at, row in enumerate(rows)]
    study.import_rows(folder, sides)
    rows[3]["patient"] = "MRN-0000"
    if corrected == "before":
        study.import_rows(folder, rows)
    study.erase("MRN-0000")
    if corrected == "after":
        assert study.import_rows(folder, rows, dry_run=True)["erased"] == 1
        assert len(study.slides()) == 3
        study.import_rows(folder, rows)
    assert set(study.by_file()) == {"slide-004.png", "slide-005.png"}
    assert not traces(database, "MRN-0000", "slide-003")


@on_sqlite_only
def test_a_backup_that_an_erasure_overtakes_starts_again(lab, folder, tmp_path):
    study = lab.project()
    study.import_rows(folder, write_cohort(folder, 6))
    waiting = ["MRN-0000"]

    def erase_meanwhile(*_):
        while waiting:
            study.erase(waiting.pop())

    contents = back_up(lab.database, tmp_path / "backup.zip", erase_meanwhile)
    assert (contents.rows["slides"], contents.files) == (3, 3)


@on_sqlite_only
def test_an_import_of_nothing_but_their_slide_still_gives_its_report(lab, database, folder):
    study, [theirs, mistaken] = lab.project(), write_cohort(folder, 2)
    study.import_rows(folder, [theirs, mistaken | {"patient": "someone else"}])
    study.erase("MRN-0000")
    assert study.import_rows(folder, [mistaken])["erased"] == 1
    assert not traces(database, "MRN-0000", "slide-00")
