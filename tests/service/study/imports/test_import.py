import io
import os

import numpy as np
from PIL import Image

from tests.support.images import write_cohort, write_image, write_manifest


def test_importing_twice_changes_nothing(lab, folder):
    study, rows = lab.project(), write_cohort(folder, 9)
    first = study.import_rows(folder, rows, labelled=4)
    assert [first[name] for name in ("slides", "patients", "labels", "new")] == [9, 3, 4, 9]
    before = study.slides(), study.admin.items("readings"), study.admin.items("jobs", kind="encode")
    assert study.import_rows(folder, rows, labelled=4) == first | {"new": 0}
    assert before == (
        study.slides(),
        study.admin.items("readings"),
        study.admin.items("jobs", kind="encode"),
    )


def test_a_dry_run_lists_problems_by_row_and_stores_nothing(lab, folder):
    study, rows = lab.project(), write_cohort(folder, 3)
    rows[1]["label"] = "severe"
    rows.append(rows[0] | {"file": "absent.png"})
    report = study.import_rows(folder, rows, labelled=4, dry_run=True)
    assert [problem["row"] for problem in report["problems"]] == [3, 5]
    assert (report["slides"], report["labels"]) == (3, 2)
    assert study.slides() == {}


def test_a_bad_file_is_reported_and_mended_by_the_next_import(lab, folder):
    study = lab.project()
    write_cohort(folder, 3)
    (folder / "broken.png").write_bytes(b"not an image")
    study.import_folder(folder)
    [broken] = study.slides(state="unusable").values()
    assert (broken["file"], "format" in broken["problem"]) == ("broken.png", True)
    assert len(study.slides(state="ready")) == 3

    write_image(folder / "broken.png", 0, seed=99)
    study.import_folder(folder)
    assert len(study.slides(state="ready")) == 4


def test_a_changed_label_supersedes_the_imported_one_but_not_a_readers(queued, folder):
    study = queued(count=2)
    reader = study.member("reader-1")
    read = reader.next()
    reader.answer(read, "middle")
    for label in ("low", "high"):
        study.import_rows(folder, [{"file": f, "label": label} for f in study.truth], labelled=2)
    labels = {row["id"]: (row["label"], row["source"]) for row in study.admin.items("labels")}
    assert labels.pop(read["slide_id"]) == ("middle", "readers")
    assert list(labels.values()) == [("high", "imported")]
    assert len(study.admin.items("readings", superseded=True)) == 2


def test_a_moved_folder_is_relinked_only_where_the_content_is_the_same(lab, folder):
    study = lab.project()
    study.import_rows(folder / "old", write_cohort(folder / "old", 3), labelled=3)
    before = study.slides()
    (folder / "old").rename(folder / "new")
    write_image(folder / "new" / "slide-002.png", 0, seed=99)

    report = study.import_folder(folder / "new", relink=True)
    assert (report["relinked"], report["new"]) == (2, 0)
    assert [problem["file"] for problem in report["problems"]] == ["slide-002.png"]
    assert study.slides() == before
    moved = study.by_file()["slide-000.png"]["id"]
    assert study.admin.get(f"/slides/{moved}/pyramid")["width"] == 32


def test_two_folders_may_hold_the_same_name(lab, folder):
    study = lab.project()
    for seed, name in enumerate(("a", "b")):
        write_image(folder / name / "slide.png", 0, seed)
        study.import_folder(folder / name)
    assert set(study.by_file()) == {"slide.png", str(folder / "b" / "slide.png")}


def test_a_labelled_file_that_changes_is_set_aside_until_an_admin_accepts_it(lab, folder, rows):
    study = lab.project(test_share=0)
    study.import_rows(folder, rows[:12], labelled=12)
    write_image(folder / "slide-000.png", 2, seed=99)
    os.utime(folder / "slide-001.png", (0, 0))
    assert study.run_round()["metrics"]["training_slides"] == 11
    [changed] = study.slides(state="unusable").values()
    assert (changed["file"], "has changed" in changed["problem"]) == ("slide-000.png", True)

    study.admin.call("PATCH", f"/slides/{changed['id']}", {"override": "use"})
    study.wait_for_encoding()
    assert len(study.slides(state="ready")) == 12


def test_an_admin_can_overrule_the_quality_check_both_ways(queued, folder):
    study = queued(count=1)
    [good] = study.slides()
    Image.new("RGB", (64, 64), "white").save(folder / "blank.png")
    study.import_folder(folder)
    [blank] = study.slides(state="unusable")
    study.admin.call("PATCH", f"/slides/{blank}", {"override": "use"})
    study.admin.call("PATCH", f"/slides/{good}", {"override": "exclude"})
    assert study.member("reader-1").next() is None
    study.wait_for_encoding()
    assert list(study.slides(state="ready")) == [blank]

    study.admin.call("PATCH", f"/slides/{good}", {"override": None})
    study.wait_for_encoding()
    assert study.member("reader-1").next()["slide_id"] == good


def test_changing_the_encoder_keeps_labels_and_grading_going(flagged):
    study = flagged()
    labels, spec = study.admin.items("labels"), study.admin.get("settings")["encoding"]
    study.admin.call("PUT", "encoding", {"encoder": "no-such-network"})
    study.wait_for_encoding()
    assert "no-such-network" in study.admin.items("jobs", state="failed")[0]["error"]
    assert "encoded again" in study.admin.refusal("POST", "rounds")[1]
    assert study.member("reader-1").next()

    study.admin.call("PUT", "encoding", spec | {"overlap": 0.5})
    study.wait_for_encoding()
    assert study.admin.items("labels") == labels
    assert study.run_round()["has_model"]


def test_a_labs_own_features_take_the_encoders_place(lab, folder, rows):
    study, rng = lab.project(test_share=0.2), np.random.default_rng(0)
    table = [
        {"slide_id": row["file"].removesuffix(".png")}
        | {f"f{at}": (at == number % 3) * 5 + rng.normal() / 4 for at in range(4)}
        for number, row in enumerate(rows[:-1])
    ]
    write_manifest(folder / "features.csv", table)
    report = study.import_rows(folder, rows, labelled=60, features="features.csv")
    assert [problem["file"] for problem in report["problems"]] == [rows[-1]["file"]]
    assert study.admin.get("settings")["encoding"] is None
    assert len(study.slides(state="ready")) == 59
    assert study.run_round()["metrics"]["test"]["score"]["value"] > 0.9


def test_rest_imports_stay_within_the_allowed_folders(lab, folder, tmp_path):
    study, outside = lab.project(), tmp_path / "outside"
    write_image(outside / "secret.png", 0, seed=0)
    (folder / "way-out").symlink_to(outside)
    for path in (outside, folder / "way-out", folder / ".." / "outside", "relative"):
        assert study.admin.refusal("POST", "imports", {"folder": str(path)})[0] == 403
        assert study.admin.refusal("POST", "folders", {"path": str(path)})[0] == 403
    request = {"folder": str(folder), "manifest": "../outside/m.csv"}
    assert study.admin.refusal("POST", "imports", request)[0] == 403
    assert study.admin.post("folders", path=str(folder))["folders"] == []

    assert "outside the folders" in study.import_folder(folder)["problems"][0]["message"]
    assert study.slides() == {}


def test_uploads_are_imported_and_never_overwrite_a_slide(lab, folder, settings):
    study = lab.project()

    upload = study.upload
    write_image(folder / "a.png", 0, seed=0)
    image = (folder / "a.png").read_bytes()
    stored = upload("case 1/biópsia.png", image).json()
    assert upload("case 1/biópsia.png", image).status_code == 201
    assert upload("case 1/biópsia.png", b"other").status_code == 409
    for name in ("../a.png", "/a.png", ".hidden", "", "a\0.png", "case 1/biópsia.png/x"):
        assert upload(name, image).status_code == 422
    assert upload("large.bin", bytes(5 * 2**20)).status_code == 201
    settings.max_upload_bytes = 100
    assert upload("b.png", image).status_code == 413

    study.import_folder(stored["folder"])
    [slide] = study.slides().values()
    assert slide["file"] == "case 1/biópsia.png"
    tile = study.member("reader-1").send("GET", f"/slides/{slide['id']}/tiles/5/0_0.jpg")
    assert Image.open(io.BytesIO(tile.content)).size == (32, 32)
