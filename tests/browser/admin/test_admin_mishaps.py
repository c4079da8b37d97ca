"""The admin's screens beside the main path: counts that could differ, slips and a lost network."""

import re

from playwright.sync_api import expect

from tests.browser.admin.steps import SETS, press, rows_of


def test_each_tile_opens_a_list_of_as_many_slides_as_it_counts(labelled, manage):
    study = labelled(30, test_share=0)
    study.run_round(**SETS)
    study.admin.post("reader-studies", slides_per_group=2, readers=1, admins_read=True)
    in_study = study.admin.items("queue", purpose="study")[0]
    study.admin.post("queue", slides=[in_study["slide_id"]])
    for path, wanted in (
        ("queue", {"purpose": "grading"}),
        ("queue", {"purpose": "review"}),
        ("pseudo-labels", {}),
    ):
        slide = study.admin.items(path, **wanted)[0]["slide_id"]
        study.admin.call("PATCH", f"/slides/{slide}", {"override": "exclude"})
    study.wait_for_encoding()

    page = manage(study, "dashboard")
    tiles = page.get_by_role("link", name=re.compile(r"^\D+ \d"))
    expect(tiles).to_have_count(6)
    for tile in tiles.all():
        count = tile.locator("p").nth(1).inner_text()
        tile.click()
        expect(page.get_by_text(re.compile(rf"^1 to \d+ of {count}$"))).to_be_visible()
        page.go_back()


def test_a_slides_patient_link_lists_that_patients_slides_alone(new_study, images, manage):
    (folder, rows), study = images, new_study()
    study.import_rows(
        folder, [row | {"patient": name} for row, name in zip(rows, ["1", "11", "1"], strict=False)]
    )
    page = manage(study, f"slides/{next(iter(study.slides()))}")
    page.get_by_role("complementary").get_by_role("link", name="1", exact=True).click()
    expect(rows_of(page, "Slides")).to_contain_text(["slide-000", "slide-002"])
    expect(rows_of(page, "Slides")).to_have_count(2)


def test_a_double_click_acts_once(labelled, manage):
    study = labelled(30, test_share=0)
    study.run_round(informative=0)
    page = manage(study, "spot-check")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    press(page, "Start a spot check")
    page.get_by_role("button", name="Queue the slides").dblclick()
    expect(page.get_by_role("region", name="Spot check 1")).to_be_visible()
    page.goto("/account")
    page.get_by_role("button", name="Create token").dblclick()
    expect(page.get_by_test_id("token")).to_be_visible()
    assert [address.rsplit("/", 1)[1] for address in sent] == ["spot-checks", "tokens"]


def test_the_dashboard_comes_back_by_itself_after_the_server_was_away(new_study, manage):
    page = manage(new_study(), "dashboard")
    page.route("**/api/v1/**", lambda route: route.abort())
    page.reload()
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.unroute_all()
    expect(page.get_by_label("Next step").get_by_role("link", name="Import slides")).to_be_visible()


def test_jobs_tell_a_dry_run_from_an_import(labelled, images, manage):
    study = labelled()
    study.import_folder(images[0], dry_run=True)
    kinds = rows_of(manage(study, "jobs?kind=import"), "Jobs").locator("td:nth-child(2)")
    expect(kinds).to_have_text(["Dry run", "Import"])
