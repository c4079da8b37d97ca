import re

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.support.lab import PASSWORD


def test_an_invited_reader_sets_a_password_signs_out_and_signs_in(new_study, open_page):
    study = new_study()
    name = f"reader-of-{study.name}"
    link = study.admin.call("PUT", f"members/{name}", {"role": "pathologist"})["link"]
    page = open_page(path=link)
    password = page.get_by_label("Password", exact=True)
    password.fill(PASSWORD)
    page.get_by_label("Once more").fill("something else")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The two passwords differ")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Once more").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing to grade")).to_be_visible()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Grade", "History"])

    page.get_by_role("button", name="Account").click()
    assert_accessible(page)
    page.get_by_role("menuitem", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.goto(f"/projects/{study.name}/review")
    page.get_by_label("Name").fill(name)
    password.fill("not the password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong")
    expect(page.get_by_label("Name")).to_have_value(name)
    assert_accessible(page)
    password.fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("This page is for reviewers")).to_be_visible()


def test_a_reader_changes_their_password_and_joins_a_second_project(stack, new_study, open_page):
    def replace(page, current, new):
        page.get_by_label("Current password").fill(current)
        page.get_by_label("New password").fill(new)
        page.get_by_label("Once more").fill(new)
        assert_accessible(page)
        page.keyboard.press("Enter")

    first, second = new_study(), new_study()
    first.admin.post("members", name="of-two", role="pathologist")
    page = open_page(stack.user("of-two"), "/account")
    replace(page, "not the password", "another password")
    expect(page.get_by_role("alert")).to_contain_text("current password is wrong")
    replace(page, PASSWORD, "another password")
    expect(page.get_by_text("Your password is changed")).to_be_visible()

    page.goto(second.admin.post("members", name="of-two", role="pathologist")["link"])
    expect(page.get_by_text(f"To join {second.name}")).to_be_visible()
    replace(page, "another password", "a third password")
    expect(page.get_by_text(second.name, exact=True)).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_token_works_until_it_is_revoked(stack, open_page):
    page = open_page(stack.user("script-writer"), "/account")
    page.get_by_label("What it is for").fill("nightly export")
    page.get_by_role("button", name="Create token").click()
    bearer = {"Authorization": f"Bearer {page.get_by_test_id('token').inner_text()}"}
    assert stack.http.get("/api/v1/me", headers=bearer).json()["name"] == "script-writer"
    assert_accessible(page)

    row = page.get_by_role("row", name="nightly export")
    row.get_by_role("button", name="Revoke").click()
    expect(row).to_have_count(0)
    assert stack.http.get("/api/v1/me", headers=bearer).status_code == 401


def test_the_api_reference_needs_no_other_host(stack, open_page):
    page = open_page(stack.user("script-writer"), "/api/v1/docs")
    expect(page.get_by_text("Next To Grade")).to_be_visible()


def test_a_screen_that_fails_says_why_and_can_be_tried_again(new_study, sit):
    desk = sit(new_study())
    desk.expect_text("Nothing to grade")
    readings = re.compile(r"/readings\?")
    desk.page.route(readings, lambda route: route.fulfill(status=403, json={"detail": "Not now."}))
    desk.click("History", "link")
    expect(desk.page.get_by_role("alert")).to_have_text("Not now.")
    assert_accessible(desk.page)
    desk.page.unroute(readings)
    desk.click("Try again")
    desk.expect_text("Slides that you answer are listed here")
