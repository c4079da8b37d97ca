"""An import does what it showed, and can be taken back."""

import shutil
from pathlib import Path
from uuid import uuid4

import pytest

from pathal_worker.tasks.workers import do_next_job
from tests.support.commands import on_sqlite_only, run_command
from tests.support.images import write_cohort, write_features, write_image, write_manifest


def facts(study):
    wanted = ("label", "patient", "site", "split", "state")
    return {file: [slide[name] for name in wanted] for file, slide in study.by_file().items()}


def changes(report):
    return {(c["file"], c["field"]): (c["before"], c["after"]) for c in report["changes"]}


def last_import(study):
    return f"imports/{study.admin.items('jobs', kind='import')[0]['id']}"


def test_a_label_that_is_blanked_or_garbled_goes_but_a_missing_column_says_nothing(lab, folder):
    study, rows = lab.project(), write_cohort(folder, 3)
    study.import_rows(folder, rows, labelled=3)
    write_manifest(folder / "bare.csv", [{"file": row["file"]} for row in rows])
    assert study.import_folder(folder, manifest="bare.csv")["changes"] == []
    assert study.import_folder(folder)["labels"] == 3

    corrected = [rows[0] | {"label": ""}, rows[1] | {"label": "mddle"}, rows[2]]
    assert study.import_rows(folder, corrected, labelled=3)["labels"] == 1
    assert [row["file"] for row in study.admin.items("labels")] == ["slide-002.png"]
    assert (
        study.import_rows(folder, rows, labelled=3)["labels"]
        == len(study.admin.items("labels"))
        == 3
    )


def test_a_dry_run_lists_what_the_import_then_does(lab, folder):
    study, rows = lab.project(), write_cohort(folder, 5)
    study.import_rows(folder, rows[:4], labelled=4)
    before = facts(study)
    listed = [
        rows[0] | {"label": "high"},
        rows[1] | {"patient": "P"},
        rows[2],
        rows[4] | {"patient": ""},
    ]
    shown = study.import_rows(folder, listed, labelled=4, dry_run=True)
    assert changes(shown) == {
        ("slide-000.png", "label"): ("low", "high"),
        ("slide-001.png", "patient"): ("MRN-0000", "P"),
    }
    assert (shown["omitted"], shown["without_patient"]) == (["slide-003.png"], ["slide-004.png"])
    assert facts(study) == before

    dry_run = last_import(study)
    job = study.admin.post(f"{dry_run}/confirm")
    assert study.admin.post(f"{dry_run}/confirm")["id"] == job["id"]
    assert study.follow(f"imports/{job['id']}")["result"] == shown | {"dry_run": False}
    assert facts(study)["slide-000.png"][0] == "high"


@on_sqlite_only
def test_a_dry_run_cannot_be_confirmed_once_the_manifest_has_changed(lab, folder):
    study, rows = lab.project(), write_cohort(folder, 3)
    study.import_rows(folder, rows, labelled=3, dry_run=True)
    write_manifest(folder / "study.csv", [row | {"label": "high"} for row in rows])
    job = study.admin.post(f"{last_import(study)}/confirm")
    assert "changed since the dry run" in study.follow(f"imports/{job['id']}")["error"]
    assert study.slides() == {}


@pytest.mark.parametrize("way", [shutil.move, shutil.copytree])
def test_a_slide_is_known_in_another_folder_and_under_another_name(lab, folder, way):
    study, rows = lab.project(), write_cohort(folder / "old", 3)
    study.import_rows(folder / "old", rows, labelled=3)
    ids = study.slides().keys()
    way(folder / "old", folder / "new")
    (folder / "new" / rows[0]["file"]).rename(folder / "new" / "renamed.png")
    listed = [rows[0] | {"file": "renamed.png", "label": "high"}, *rows[1:]]
    report = study.import_rows(
        folder, [r | {"file": f"new/{r['file']}"} for r in listed], labelled=3
    )
    assert (report["new"], report["relinked"], study.slides().keys()) == (0, 3, ids)
    assert study.by_file()["new/renamed.png"]["label"] == "high"
    assert study.import_folder(folder)["new"] == 0


@on_sqlite_only
def test_slides_that_moved_before_they_were_encoded_are_not_added_twice(lab, folder):
    study = lab.project()
    write_cohort(folder / "old", 3)
    study.admin.post("imports", folder=str(folder / "old"))
    do_next_job(lab.database)
    (folder / "old").rename(folder / "new")
    assert study.import_folder(folder / "new")["new"] == 0
    assert len(study.slides(state="ready")) == 3


@on_sqlite_only
def test_features_for_a_few_slides_do_not_cost_the_others_theirs(lab, folder):
    study, rows = lab.project(), write_cohort(folder, 9)
    study.import_rows(folder, rows[:6])
    few = {"manifest": write_manifest(folder / "few.csv", rows[6:]).name}
    few["features"] = write_features(folder / "features.csv", rows).name
    job = study.admin.post("imports", folder=str(folder), **few)
    assert "6 of its slides" in study.follow(f"imports/{job['id']}")["error"]
    assert len(study.slides(state="ready")) == 6

    encoding = study.admin.get("settings")["encoding"]
    study.import_rows(folder, rows, features="features.csv")
    study.admin.post(f"{last_import(study)}/undo")
    study.wait_for_encoding()
    assert study.admin.get("settings")["encoding"] == encoding
    assert len(study.slides(state="ready")) == len(study.slides()) == 6


def test_an_undo_removes_what_was_added_and_takes_back_what_was_changed(lab, folder):
    study, rows = lab.project(), write_cohort(folder, 9)
    study.import_rows(folder, rows[:6], labelled=3)
    before, first = facts(study), last_import(study)
    wrong = [
        row | {"label": "high", "patient": "P", "site": "east", "split": "test"} for row in rows
    ]
    study.import_rows(folder, wrong, labelled=9)
    second = last_import(study)
    assert "Undo it first" in study.admin.refusal("POST", f"{first}/undo")[1]

    assert study.admin.post(f"{second}/undo")["result"]["undone"]
    assert facts(study) == before
    assert len(study.admin.items("patients")) == 2
    assert study.admin.refusal("POST", f"{second}/undo")[0] == 409
    assert run_command(lab.database.settings, "undo-import", "study")["new"] == 6
    assert study.slides() == {}


def test_an_import_can_be_undone_after_a_round_but_not_after_a_reading(queued, folder):
    study = queued()
    reader = study.member("reader-1")
    leased = reader.next()
    study.admin.post(f"{last_import(study)}/undo")
    assert (study.slides(), reader.next()) == ({}, None)
    assert (
        reader.refusal("POST", f"/assignments/{leased['id']}/reading", {"label": "low"})[0] == 404
    )

    study.import_folder(folder)
    study.run_round(informative=2)
    reader.answer(reader.next(), "low")
    assert "have read 1" in study.admin.refusal("POST", f"{last_import(study)}/undo")[1]


def test_a_slide_is_removed_but_its_readings_only_when_that_is_said(flagged):
    study = flagged()
    reader = study.member("reader-1")
    reader.answer(assignment := reader.next(), "low")
    path = f"/slides/{assignment['slide_id']}"
    assert "have read" in study.admin.refusal("DELETE", path)[1]
    study.admin.call("DELETE", path, with_readings=True)
    assert study.admin.refusal("DELETE", path)[0] == 404
    assert study.run_round()["metrics"]["training_slides"] == 59


@on_sqlite_only
def test_a_damaged_upload_can_be_sent_again_or_replaced_by_another_file(lab, folder):
    study, rows = lab.project(), write_cohort(folder, 3)
    whole = [(folder / row["file"]).read_bytes() for row in rows]
    for row in rows[:2]:
        uploads = Path(study.upload(row["file"], row["file"].encode()).json()["folder"])
    study.import_rows(uploads, rows[:2], labelled=2)
    assert study.upload(rows[0]["file"], whole[0]).status_code == 201
    study.import_rows(uploads, rows[:2], labelled=2)
    [damaged] = study.slides(state="unusable")

    assert study.upload("rescan.png", whole[2]).status_code == 201
    assert study.upload("rescan.png", whole[1]).status_code == 409
    assert study.upload("rescan.png", whole[1], replace=True).status_code == 201
    for path, status in [
        (uploads / rows[0]["file"], 409),
        (uploads / "no.png", 422),
        ("/etc", 403),
    ]:
        assert study.admin.refusal("PATCH", f"/slides/{damaged}", {"path": str(path)})[0] == status
    study.admin.call("PATCH", f"/slides/{damaged}", {"path": str(uploads / "rescan.png")})
    study.wait_for_encoding()
    assert [slide["label"] for slide in study.slides(state="ready").values()] == ["low", "middle"]
    assert study.import_folder(uploads)["new"] == 0


@on_sqlite_only
def test_uploads_for_a_prediction_stay_apart_from_the_projects_and_each_others(flagged, folder):
    study, folders = flagged(), []
    for seed, purpose in enumerate([{}, {"prediction": uuid4()}, {"prediction": uuid4()}]):
        write_image(folder / "new.png", 0, 1000 + seed)
        stored = study.upload(f"{seed}.png", (folder / "new.png").read_bytes(), **purpose)
        folders.append(stored.json()["folder"])
    assert study.import_folder(folders[0])["new"] == 1
    assert [row["file"] for row in study.predict(folder=folders[1])] == ["1.png"]
