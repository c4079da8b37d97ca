"""An admin imports and uploads slides, sees first what will change, and can take it back."""

import re

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import open_folder, press, rows_of
from tests.support.images import write_cohort, write_manifest


def check_and_import(page):
    press(page, "Show what will change")
    press(page.get_by_role("region", name="Dry run"), "Import")


def choose_files(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(files)


def test_a_dry_run_lists_problems_by_row_and_a_moved_folder_is_relinked(stack, new_study, manage):
    folder = stack.slides / "to import"
    rows = [{"file": row["file"], "Dx": row["label"]} for row in write_cohort(folder, 6, first=200)]
    rows[1]["Dx"] = "unheard of"
    write_manifest(folder / "cases.csv", [*rows, {"file": "missing.png", "Dx": "low"}])
    study = new_study()
    page = manage(study, "import")
    open_folder(page, stack, folder.name)
    expect(page.get_by_text("It holds 6 slide files")).to_be_visible()
    expect(rows_of(page, "The manifest's columns").last).to_contain_text("unheard of")
    page.get_by_label("Read Dx as").select_option("Label")
    expect(page.get_by_label("Read Dx as")).to_have_value("label")
    expect(page.locator("main")).not_to_contain_text(re.compile("µm|micron|Gleason", re.I))
    press(page, "Labels and patients from names")
    page.get_by_label("Patient pattern").fill(r"slide-(\d\d)")
    page.get_by_label("Patient pattern").press("Enter")
    problems = [re.compile("^3slide-201.png.*unheard of"), re.compile("^8missing.png")]
    expect(rows_of(page, "Problems")).to_have_text(problems)
    assert not study.slides()
    assert_accessible(page)
    page.get_by_label("Read Dx as").select_option(label="Ignore")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    page.get_by_label("Read Dx as").select_option("Label")

    check_and_import(page)
    expect(page.get_by_role("region", name="Imported")).to_contain_text("Slides6New6Patients1")
    study.wait_for_encoding()
    assert len(study.slides(state="ready", label_state="labelled")) == 5

    folder.rename(stack.slides / "moved")
    page.reload()
    open_folder(page, stack, "moved")
    page.get_by_label("slides have moved").check()
    check_and_import(page)
    expect(page.get_by_role("region", name="Imported")).to_contain_text("Relinked6")


def test_one_table_gives_slides_and_features_and_its_names_give_patients(stack, new_study, manage):
    folder = stack.slides / "measured"
    folder.mkdir()
    rows = [
        {"slide_id": f"P{n // 2}_{n}", "Name": "Doe", "site": "apex", "area": n / 7, "cells": n / 3}
        for n in range(6)
    ]
    write_manifest(folder / "table.csv", rows)
    study = new_study()
    page = manage(study, "import")
    open_folder(page, stack, folder.name)
    press(page, "Features that the lab already has")
    page.get_by_label("holds the features too").check()
    expect(page.get_by_text("2 columns are features")).to_be_visible()
    page.get_by_label("Read Name as").select_option("Ignore")
    page.get_by_label("Read site as").select_option("Keep, to filter and score by")
    assert_accessible(page)
    press(page, "Show what will change")
    expect(page.get_by_role("region", name="Dry run")).to_contain_text("Patients6With no image6")
    assert_accessible(page)
    press(page, "Take the patients from the names")
    expect(page.get_by_role("region", name="Dry run")).to_contain_text("Patients3")
    press(page.get_by_role("region", name="Dry run"), "Import")
    expect(page.get_by_role("region", name="Imported")).to_be_visible()
    assert [column["heading"] for column in study.admin.get("columns")] == ["site"]


def test_a_folder_is_uploaded_two_files_at_a_time_and_imported(new_study, manage, tmp_path):
    folder = tmp_path / "Biópsias 1"
    write_manifest(folder / "manifest.csv", write_cohort(folder, 5, first=300))
    (folder / ".DS_Store").write_text("hidden")
    study = new_study()
    page = manage(study, "import")
    held = []
    page.route("**/uploads", lambda route: held.append(route))
    choose_files(page, "Upload a folder", folder)
    expect(page.get_by_text("Uploading: 0 of 6 files")).to_be_visible()
    assert_accessible(page)
    assert len(held) == 2

    held[0].abort()
    page.unroute("**/uploads")
    expect(page.get_by_text("1 file could not be uploaded")).to_be_visible()
    press(page, "Try those again")
    expect(page.get_by_text("Uploaded 1 of 1 file")).to_be_visible()
    expect(page.get_by_text("It holds 5 slide files")).to_be_visible()
    expect(page.get_by_label("Manifest", exact=True)).to_have_value(re.compile("manifest.csv$"))
    check_and_import(page)
    expect(page.get_by_role("region", name="Imported")).to_contain_text("Labels5Problems0")


def test_an_upload_is_stopped(new_study, manage, tmp_path):
    files = [tmp_path / row["file"] for row in write_cohort(tmp_path, 3, first=400)]
    page = manage(new_study(), "import")
    page.route("**/uploads", lambda route: None)
    choose_files(page, "Upload files", files)
    press(page, "Stop")
    expect(page.get_by_text("Stopped after 0 of 3 files")).to_be_visible()


def test_a_failed_import_of_the_labs_features_is_tried_again(stack, new_study, manage):
    folder = stack.slides / "encoded"
    rows = write_cohort(folder, 3, first=500)
    study = new_study()
    page = manage(study, "import")
    open_folder(page, stack, folder.name)
    press(page, "Features that the lab already has")
    page.get_by_label("Path of the features").fill("features.csv")
    press(page, "Show what will change")
    failure = page.get_by_role("region", name="Nothing was imported")
    expect(failure).to_contain_text("features.csv")

    features = [{"file": row["file"], "f0": at / 2, "f1": 1.5} for at, row in enumerate(rows)]
    write_manifest(folder / "features.csv", features)
    press(failure, "Try again")
    press(page, "Import")
    expect(page.get_by_role("region", name="Imported")).to_contain_text("Slides3")
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_text("This project uses the lab's own features.")).to_be_visible()


def test_among_two_tables_one_is_chosen_and_its_changes_are_shown_and_undone(
    stack, new_study, manage
):
    folder, study = stack.slides / "corrected", new_study()
    rows = write_cohort(folder, 5, first=600)
    study.import_rows(folder, rows[:4], labelled=4)
    labels = study.admin.items("labels")
    listed = [
        rows[0] | {"label": "high"},
        rows[1] | {"label": ""},
        rows[2],
        rows[4] | {"patient": ""},
    ]
    write_manifest(folder / "wrong.csv", listed)
    page = manage(study, "import")
    open_folder(page, stack, folder.name)
    expect(page.get_by_text("It holds 5 slide files")).to_be_visible()
    expect(page.get_by_role("button", name="Show what will change")).to_be_disabled()
    page.get_by_label("Manifest", exact=True).select_option(label="wrong.csv")
    press(page, "Show what will change")
    changes = ["slide-600.pngImported labellowhigh", "slide-601.pngImported labelmiddle–"]
    expect(rows_of(page, "Changes")).to_have_text(changes)
    shown = re.compile(r"no patient \(1\).*slide-604.png.*omits \(1\).*slide-603.png")
    expect(page.get_by_role("region", name="Dry run")).to_contain_text(shown)
    assert_accessible(page)

    page.reload()
    page.get_by_role("button", name="Import", exact=True).dblclick()
    press(page, "Undo this import")
    assert study.admin.items("labels") != labels
    assert_accessible(page)
    press(page, "Undo it")
    expect(page.get_by_role("region", name="Import undone")).to_be_visible()
    assert (study.admin.items("labels"), len(study.slides())) == (labels, 4)


def test_a_damaged_upload_is_replaced_and_its_slide_removed(new_study, manage, tmp_path):
    study, [row] = new_study(), write_cohort(tmp_path, 1, first=700)
    uploads = study.upload(row["file"], b"cut short").json()["folder"]
    study.upload("other.png", b"cut short too")
    study.import_folder(uploads)
    page = manage(study, f"slides/{study.by_file()[row['file']]['id']}")
    press(page, "Replace the file")
    choose_files(page, "From this computer", tmp_path / row["file"])
    assert_accessible(page)
    press(page, "Replace it")
    expect(page.get_by_text("It found nothing wrong")).to_be_visible()

    press(page, "Remove the slide")
    assert_accessible(page)
    press(page, "Remove it")
    expect(rows_of(page, "Slides")).to_have_text([re.compile("other.png")])


def test_a_predictions_uploads_are_its_own(trained, manage, tmp_path):
    page = manage(trained, "predictions")
    for row in write_cohort(tmp_path, 2, first=800):
        press(page, "Grade new slides")
        choose_files(page, "Upload files", tmp_path / row["file"])
        expect(page.get_by_text("Uploads for this prediction")).to_be_visible()
        press(page, "Grade them")
        expect(rows_of(page, "Predicted slides")).to_have_text([re.compile(row["file"])])
        page.go_back()
