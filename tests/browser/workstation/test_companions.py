from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible


def test_a_case_is_read_with_its_companion_beside_it(new_study, biopsies, sit, open_page):
    folder, rows = biopsies
    stains = ["H&E", "PIN4", "H&E"]
    case = [
        row | {"patient": "MRN-7", "case": "S24-0117", "stain": stain, "Block": "A1"}
        for row, stain in zip(rows, stains, strict=False)
    ]
    study = new_study(labels="isup", test_share=0, queue_cases_together=True)
    study.import_rows(folder, case)
    assert study.run_round(informative=1)["metrics"]["informative"] == 2
    [companion] = study.slides(state="companion")

    desk = sit(study)
    page, first = desk.page, desk.slide()
    desk.click("PIN4")
    beside = page.get_by_role("region", name="Companion")
    expect(beside).to_have_attribute("data-slide", companion)
    expect(beside).to_have_attribute("data-sharp", "true")
    beside.click()  # On the graded slide, this would leave a mark.
    assert_accessible(page)
    assert not any(secret in page.content() for secret in ("S24-0117", "MRN-7", case[1]["file"]))
    desk.press("3", "4", "Enter")

    graded = page.locator("section[aria-label=Slide][data-drawn=true]:visible")
    expect(graded).not_to_have_attribute("data-slide", first)
    expect(beside).to_be_visible()
    desk.press("y")
    expect(beside).to_be_hidden()
    second = desk.answer("45")
    readings = desk.stored(2)
    assert [(each["slide_id"], each["marks"]) for each in readings] == [(first, []), (second, [])]
    assert companion not in (first, second)

    page = open_page(study.admin, f"/projects/{study.name}/admin/cases")
    expect(page.get_by_role("row", name="S24-0117")).to_contain_text("4+5")
    assert_accessible(page)
    page.get_by_role("link", name="S24-0117").click()
    page.get_by_label("Other column").select_option("Block")
    assert_accessible(page)
    page.get_by_role("link", name=case[1]["file"]).click()
    expect(page.get_by_role("region", name="From the manifest")).to_contain_text("BlockA1")
    assert_accessible(page)
    page.get_by_role("button", name="Have it graded").click()
    expect(page.get_by_role("button", name="Make it a companion")).to_be_visible()
