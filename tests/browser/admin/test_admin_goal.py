"""From an empty project to the final table, with no round launched by hand."""

import csv

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import come_back, download, go_to, open_folder, press
from tests.browser.workstation.desk import Desk
from tests.support.images import CLASSES, write_cohort, write_manifest
from tests.support.servers import wait_until


def test_the_dashboard_leads_from_import_to_the_final_table(stack, new_study, manage, open_page):
    folder = stack.slides / "to finish"
    rows = write_cohort(folder, 90, first=600)
    write_manifest(folder / "manifest.csv", [row | {"label": ""} for row in rows])
    truth = {row["file"]: row["label"] for row in rows}
    study = new_study(test_share=0)
    page = manage(study, "dashboard")
    goal, step = page.get_by_role("region", name="Goal"), page.get_by_label("Next step")

    step.get_by_role("link", name="Import slides").click()
    open_folder(page, stack, folder.name)
    press(page, "Show what will change")
    press(page.get_by_role("region", name="Dry run"), "Import")
    expect(page.get_by_role("region", name="Imported")).to_be_visible()
    go_to(page, "Dashboard")
    press(step, "Set a goal")
    page.get_by_label("Errors, at most").fill("20")
    assert_accessible(page)
    press(page, "Start")
    expect(goal).to_contain_text("Still to prove, with 95% confidence: at most 20% of the final")
    expect(step).to_contain_text("Invite a reader")
    reader = study.member("reader-1")
    expect(step).to_contain_text("Have readers grade")
    expect(step.get_by_role("link", name="Start grading")).to_be_visible()
    expect(goal).to_contain_text("An 80% range")
    assert_accessible(page)

    files = {key: slide["file"] for key, slide in study.slides().items()}
    desk = Desk(open_page(reader, f"/projects/{study.name}/grade"), study, reader)

    def read_at_the_desk():
        read = desk.answer(str(CLASSES.index(truth[files[desk.slide()]]) + 1))
        wait_until(lambda: study.slide({"slide_id": read})["label"], "the answer")

    def read_until(state):
        def next_slide():
            return study.admin.get("goal")["state"] == state or reader.next()

        while (slide := wait_until(next_slide, "a slide")) is not True:
            reader.answer(slide, truth[files[slide["slide_id"]]])

    read_at_the_desk()
    desk.page.goto("about:blank")
    read_until("checking")
    desk.page.go_back()
    read_at_the_desk()
    desk.page.close()

    # What is left for an admin is read, since no sampled slide ever goes to one.
    while slide := study.admin.next():
        study.admin.answer(slide, truth[files[slide["slide_id"]]])
    with page.expect_response("**/queue/status"):
        come_back(page)
    expect(goal).to_contain_text("Blind sample")
    expect(step).to_contain_text("Have readers grade")
    expect(step.get_by_role("link")).to_have_count(0)
    read_until("met")
    come_back(page)

    expect(goal).to_contain_text("With 95% confidence, at most 20% of the 90 final labels")
    assert_accessible(page)
    press(step, "Export")
    saved = download(page, page.get_by_role("menuitem", name="CSV").click)
    with saved.path().open(encoding="utf-8-sig") as file:
        final = list(csv.DictReader(file))
    assert {row["file"] for row in final if row["final_label"]} == truth.keys()
    wrong = [row["final_source"] for row in final if row["final_label"] != truth[row["file"]]]
    assert set(wrong) <= {"model"}
    assert len(wrong) <= 0.2 * 90
    assert sum(row["final_source"] == "model" for row in final) > 30
    assert all(round_["by_goal"] for round_ in study.admin.items("rounds"))

    press(goal, "Train on all readings")
    expect(goal).not_to_contain_text("Train on all readings")
    last = study.admin.items("rounds")[-1]
    assert last["metrics"]["labels_used"] == study.admin.get("goal")["by_people"]
    kept = {slide["file"]: slide["final_label"] for slide in study.slides().values()}
    assert kept == {row["file"]: row["final_label"] for row in final}
