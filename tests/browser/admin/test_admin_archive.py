from playwright.sync_api import expect

from tests.browser.admin.steps import press


def test_a_project_is_archived_under_a_reader_brought_back_and_deleted(labelled, manage, open_page):
    study = labelled(0, test_share=0)
    study.run_round(informative=3)
    desk = open_page(study.member("archived-reader"), f"/projects/{study.name}/grade")
    expect(desk.locator("section[data-drawn=true]:visible")).to_be_visible()
    page = manage(study, "archive")

    def archive():
        press(page, "Archive the project")
        press(page.get_by_role("dialog"), "Archive")
        expect(page.get_by_role("note")).to_contain_text("Archived")

    archive()
    desk.keyboard.press("1")
    desk.keyboard.press("Enter")
    expect(desk.get_by_role("alert").first).to_contain_text("The project is archived")
    press(page, "Bring it back")
    expect(page.get_by_role("note")).to_have_count(0)
    with desk.expect_response("**/reading"):
        press(desk, "Send again")
    assert len(study.admin.items("readings")) == 1

    archive()
    press(page, "Delete the project")
    expect(page.get_by_role("button", name="Delete for good")).to_be_disabled()
    page.get_by_label(f"Type {study.name} to confirm").fill(study.name)
    press(page, "Delete for good")
    expect(page.get_by_role("heading", name="Projects")).to_be_visible()
    expect(page.get_by_role("link", name=f"{study.name} Admin", exact=True)).to_have_count(0)
    assert study.admin.refusal("GET", "settings")[0] == 404
