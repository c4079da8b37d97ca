"""An admin's tables: reading, sorting, exporting and acting on their rows."""

import csv
import json
import re
import socket

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import MARKUP, SETS, download, go_to, press, rows_of


def test_a_table_is_paged_searched_filtered_and_exported(trained, manage):
    page = manage(trained, "slides")
    rows = rows_of(page, "Slides")
    expect(rows).to_have_count(50)
    press(page, "Go to the next page")
    expect(page.get_by_text("51 to 90 of 90")).to_be_visible()

    page.get_by_label("Search").fill("MRN-002")
    page.get_by_label("Set", exact=True).select_option("test")
    page.get_by_label("Label", exact=True).select_option("high")
    wanted = [row["file"] for row in trained.slides(split="test", label="high").values()]
    expect(rows).to_contain_text(wanted)
    expect(page.get_by_text("1 to 7 of 7")).to_be_visible()
    press(page, "Export")
    saved = download(page, page.get_by_role("menuitem", name="CSV").click)
    assert saved.suggested_filename == "slides.csv"
    with saved.path().open(encoding="utf-8-sig") as file:
        assert [row["file"] for row in csv.DictReader(file)] == wanted

    page.reload()
    expect(rows).to_have_count(7)
    page.get_by_label("Search").fill("nobody")
    press(page, "Clear the filters")
    expect(page.get_by_text("1 to 50 of 90")).to_be_visible()
    expect(page.get_by_label("Search")).to_have_value("")

    by_confidence = trained.admin.items("slides", sort="model_confidence")
    press(page, "Confidence")
    expect(rows.first).to_contain_text(by_confidence[0]["file"])
    press(page, "Slide")
    expect(rows.first).to_contain_text(min(row["file"] for row in by_confidence))
    press(page, "Slide")
    expect(rows.first).to_contain_text(max(row["file"] for row in by_confidence))


def test_every_screen_shows_its_records_and_passes_axe(trained, manage):
    page = manage(trained, "dashboard")
    shown = {
        "Dashboard": "Estimated share of training labels",
        "Rounds": "Round 2",
        "Rounds → Map": "Click a point",
        "People → Readers": "reader-1 and reader-2",
        "Results": "Final table",
        "Slides": "slide-000.png",
        "Slides → Patients": "1 to 30 of 30",
        "Grading → Queue": "Informative",
        "Grading → Readings": "reader-2",
        "Grading → Reviews": MARKUP,
        "Rounds → Pseudo-labels": "The confident set",
        "Rounds → Noisy pool": "In the pool",
        "Activity → Jobs": "See its report",
        "Activity → Workers": socket.gethostname(),
        "Activity → Audit log": "round.launched",
    }
    for place, text in shown.items():
        go_to(page, place)
        expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()
        assert_accessible(page)
    page.goto(f"/projects/{trained.name}/admin/rounds/2?decision=confident")
    expect(rows_of(page, "Slides in this round")).to_have_count(SETS["confident"])
    assert_accessible(page)


def test_the_server_takes_every_heading_that_offers_to_sort(trained, manage):
    page = manage(trained, "rounds/2")

    def sort_by_each():
        headings = page.locator("th[aria-sort] button")
        expect(headings.first).to_be_visible()
        for heading in headings.all():
            with page.expect_response(re.compile(r"/api/.*sort=")) as answer:
                heading.dispatch_event("click")
            assert answer.value.ok, answer.value.text()

    sort_by_each()
    tabs = {
        "Slides": ["Slides", "Patients"],
        "Grading": ["Queue", "Readings", "Reviews"],
        "Rounds": ["Pseudo-labels", "Noisy pool"],
        "Activity": ["Jobs"],
    }
    for section, own in tabs.items():
        page.get_by_role("navigation", name="Manage").get_by_text(section).click()
        for tab in own:
            page.get_by_label(f"Tabs of {section}").get_by_text(tab).click()
            expect(page.locator("h1")).to_have_text(tab)
            sort_by_each()


def test_a_tablet_reaches_the_screens_through_a_menu(trained, manage):
    page = manage(trained, "dashboard", viewport=(820, 1180))
    press(page, "Menu")
    expect(page.get_by_role("dialog").get_by_role("link")).to_have_count(10)
    page.get_by_role("dialog").get_by_role("link", name="Slides").click()
    page.get_by_role("link", name="Patients").click()
    page.get_by_role("link", name="MRN-0003").click()
    expect(rows_of(page, "Slides")).to_contain_text(["slide-009", "slide-010", "slide-011"])
    assert page.evaluate("document.documentElement.scrollWidth") == 820


def test_a_list_that_fails_says_why_and_a_missing_worker_is_warned_of(trained, manage):
    page = manage(trained, "patients")
    overview = trained.admin.get("overview") | {"live_workers": 0}
    page.route("**/overview", lambda route: route.fulfill(json=overview))
    page.route("**/jobs?*", lambda route: route.fulfill(status=409, json={"detail": "Not now."}))
    page.get_by_role("link", name="Activity").click()
    expect(page.get_by_text("No worker is running")).to_be_visible()
    expect(page.get_by_text("Not now.")).to_be_visible()
    assert_accessible(page)
    page.unroute("**/jobs?*")
    press(page, "Try again")
    expect(page.get_by_text("See its report")).to_be_visible()


def test_slides_are_queued_for_a_re_read_and_withdrawn(labelled, manage):
    study = labelled()
    page = manage(study, "queue")
    press(page, "Queue a re-read")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Slides").fill("slide-001.png\nslide-nowhere.png")
    press(dialog, "Queue")
    expect(dialog.get_by_role("alert")).to_contain_text("slide-nowhere.png")
    dialog.get_by_label("Slides").fill("slide-001.png\n\n slide-004.png\n")
    dialog.get_by_label("New readings of each").fill("2")
    press(dialog, "Queue")
    expect(rows_of(page, "Queue")).to_contain_text(["0 of 2", "0 of 2"])
    press(rows_of(page, "Queue").filter(has_text="slide-004.png"), "Withdraw")
    press(dialog, "Withdraw")
    expect(rows_of(page, "Queue")).to_have_count(1)

    page.get_by_role("link", name="slide-001.png").click()
    page.get_by_role("link", name="MRN-0000").click()
    expect(rows_of(page, "Slides")).to_have_count(3)
    assert "MRN" not in page.url
    press(page, "Re-read these")
    press(dialog, "Queue")
    expect(page.get_by_text("Queued 2 slides; 1 already in the queue.")).to_be_visible()
    queued = {entry["file"] for entry in study.admin.items("queue")}
    assert queued == {"slide-000.png", "slide-001.png", "slide-002.png"}


def test_results_are_downloaded(trained, manage):
    page = manage(trained, "results")
    page.get_by_label("Round", exact=True).select_option("1")
    saved = {
        name: download(page, page.get_by_role("button", name=name, exact=True).click)
        for name in ("HTML", "Weights", "Card", "Zip")
    }
    names = ["study-report.html", "round-1.safetensors", "round-1.md", "geojson.zip"]
    assert [file.suggested_filename for file in saved.values()] == names
    weights = trained.admin.send("GET", "rounds/1/model").content
    assert saved["Weights"].path().read_bytes() == weights

    page.goto(f"/projects/{trained.name}/admin/slides/{next(iter(trained.slides()))}")
    outlines = download(page, page.get_by_role("button", name="GeoJSON").click)
    assert json.loads(outlines.path().read_text())["type"] == "FeatureCollection"


def test_a_patient_is_erased_only_after_their_identifier_is_typed(labelled, manage):
    study = labelled()
    page = manage(study, "patients")
    press(rows_of(page, "Patients").filter(has_text="MRN-0002"), "Erase")
    page.get_by_label("Type MRN-0002 to confirm").fill("MRN-0001")
    expect(page.get_by_role("button", name="Erase for good")).to_be_disabled()
    page.get_by_label("Type MRN-0002 to confirm").fill("MRN-0002")
    press(page, "Erase for good")
    expect(page.get_by_text("1 to 19 of 19")).to_be_visible()
    assert not study.slides(search="MRN-0002")
