"""An admin sets a project up with no terminal: creation, people, import, settings and quality."""

import re

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import go_to, press, rows_of
from tests.sources.imaging.synthetic_files import biopsy, write_pyramid
from tests.support.lab import PASSWORD


def test_a_project_is_created_and_its_empty_screens_say_what_to_do(stack, open_page):
    owner = stack.user("owner", is_admin=True)
    page = open_page(owner, "/projects")
    page.get_by_role("link", name="New project").click()
    page.get_by_label("Name", exact=True).fill("Colon 2.b")
    page.get_by_label("Ordered grades").check()
    page.get_by_label("Grades, lowest first").fill("normal")
    page.get_by_label("Test set").fill("15")
    page.get_by_label("Sealed set").fill("7")
    page.get_by_label("Model", exact=True).select_option("uni")
    expect(page.get_by_text("CC-BY-NC-ND-4.0")).to_be_visible()
    press(page, "Create the project")
    expect(page.get_by_role("alert")).to_contain_text("between 2 and")
    assert_accessible(page)
    page.get_by_label("Grades, lowest first").fill("normal, low, high")
    press(page, "Create the project")

    expect(page.get_by_role("heading", name="Import", level=1)).to_be_visible()
    scheme = owner.get("/projects/Colon 2.b")["scheme"]
    assert scheme == {"kind": "ordinal", "classes": ["normal", "low", "high"]}
    settings = owner.get("/projects/Colon 2.b/settings")
    assert (settings["options"]["test_share"], settings["options"]["sealed_share"]) == (0.15, 0.07)
    assert (settings["encoding"]["encoder"], settings["encoding"]["patch_mpp"]) == ("uni", 0.5)
    empty = {
        "Dashboard": "Next. Import slides.",
        "Rounds → Map": "No model yet",
        "People → Readers": "Nobody has read a slide yet",
        "Checks → Sealed set": "No slides are sealed",
        "Slides": "No slides yet",
        "Rounds → Noisy pool": "The pool is empty",
        "People": "Nobody has a role here yet",
    }
    for place, text in empty.items():
        go_to(page, place)
        expect(page.get_by_text(text)).to_be_visible()


def test_someone_is_invited_by_a_link_and_given_another_role(new_study, manage, open_page):
    study = new_study()
    page = manage(study, "people")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Invite someone")
    page.get_by_label("User name").fill("newcomer")
    press(page, "Invite")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")
    assert_accessible(page)
    press(page, "Done")
    newcomer = rows_of(page, "People").filter(has_text="newcomer")
    expect(newcomer).to_contain_text("No password yet")
    press(newcomer, "New link")
    lost, link = link, page.get_by_label("Link", exact=True).input_value()
    press(page, "Done")
    expect(open_page(path=lost).get_by_role("alert")).to_contain_text("has expired")

    theirs = open_page(path=link)
    expect(theirs.locator("[type=password]").first).to_be_visible()
    for field in theirs.locator("[type=password]").all():
        field.fill(PASSWORD)
    theirs.keyboard.press("Enter")
    expect(theirs.get_by_text("Nothing to grade")).to_be_visible()
    for path in (f"/projects/{study.name}/admin/slides", "/server/users"):
        theirs.goto(path)
        expect(theirs.get_by_text(re.compile("This page is for (server )?admins"))).to_be_visible()

    page.get_by_label("Role of newcomer").select_option("reviewer")
    expect(page.get_by_label("Role of newcomer")).to_have_value("reviewer")
    press(page, "Invite someone")
    page.get_by_label("User name").fill("newcomer")
    press(page, "Invite")
    expect(page.get_by_role("dialog")).to_contain_text("already, as reviewer")
    press(page, "Cancel")
    page.get_by_label("Role of admin").select_option("pathologist")
    expect(page.get_by_text("You cannot take away your own admin role")).to_be_visible()
    assert [member["role"] for member in study.admin.items("members")] == ["admin", "reviewer"]
    press(newcomer, "Remove")
    press(page.get_by_role("dialog"), "Remove")
    expect(newcomer).to_have_count(0)


def test_a_server_admin_adds_resets_and_deactivates_users(stack, open_page):
    leaver = stack.user("leaver")
    page = open_page(stack.user("owner", is_admin=True), "/server/users")
    press(page, "Add a user")
    page.get_by_label("User name").fill("deputy")
    page.get_by_label("Server admin").check()
    press(page, "Add")
    first_link = page.get_by_label("Link", exact=True).input_value()
    press(page, "Done")
    deputy = rows_of(page, "Users").filter(has_text="deputy")
    expect(deputy.get_by_text("Server admin", exact=True)).to_be_visible()
    press(deputy, "Reset password")
    press(page.get_by_role("dialog"), "Reset password")
    assert page.get_by_label("Link", exact=True).input_value() != first_link
    press(page, "Done")

    press(rows_of(page, "Users").filter(has_text="leaver"), "Deactivate")
    press(page.get_by_role("dialog"), "Deactivate")
    expect(rows_of(page, "Users").filter(has_text="leaver")).to_contain_text("Deactivated")
    assert leaver.refusal("GET", "/me")[0] == 401
    assert_accessible(page)
    press(rows_of(page, "Users").filter(has_text="leaver"), "Reactivate")
    press(page.get_by_role("dialog"), "Reactivate")
    expect(rows_of(page, "Users").filter(has_text="leaver")).not_to_contain_text("Deactivated")
    assert leaver.refusal("GET", "/me")[0] == 401  # Their old tokens stay ended.
    page.get_by_role("link", name="Audit log").click()
    page.get_by_label("Search").fill("user.changed")
    expect(rows_of(page, "Audit log")).to_contain_text(["active: true", "active: false"])
    expect(rows_of(page, "Audit log").first).to_contain_text("leaver")


def test_settings_are_saved(new_study, manage):
    study = new_study(labels="isup")
    page = manage(study, "settings")
    page.get_by_label("Share read twice").fill("12.5")
    page.get_by_label("Launch the next round").check()
    assert_accessible(page)
    press(page, "Save the settings")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()

    options = study.admin.get("settings")["options"]
    assert (options["double_read_share"], options["launch_next_round"]) == (0.125, True)


def test_an_encoder_that_cannot_be_had_says_why_and_is_changed_back(new_study, images, manage):
    folder, rows = images
    study = new_study()
    study.import_rows(folder, rows[:3], labelled=3)
    page = manage(study, "settings")
    page.get_by_label("Model", exact=True).select_option(label="Another model…")
    page.get_by_label("Model name").fill("no_such_network")
    press(page, "Change the encoder")
    expect(page.get_by_role("dialog")).to_contain_text("3 slides")
    press(page, "Encode again")
    stopped = page.get_by_role("alert").filter(has_text="Encoding stopped with 3 slides to go")
    expect(stopped).to_contain_text("no_such_network")
    with page.expect_response("**/encoding"):
        press(stopped, "Resume encoding")
    study.wait_for_encoding()
    assert len(study.admin.items("jobs", state="failed")) == 2

    page.get_by_label("Model", exact=True).select_option("efficientnet-b0")
    press(page, "Change the encoder")
    press(page, "Encode again")
    expect(stopped).to_have_count(0)
    study.wait_for_encoding()
    assert len(study.slides(state="ready", label_state="labelled")) == 3


def test_a_slide_is_given_its_scale_then_excluded_and_included(stack, new_study, manage):
    folder = stack.slides / "unscaled"
    folder.mkdir()
    pixels = biopsy((4500, 1200), [[(200, 600), (4300, 600)]], 300)
    write_pyramid(folder / "core.tiff", pixels, mpp=None)
    study = new_study(labels="isup")
    study.import_folder(folder)
    page = manage(study, "slides?state=unusable")
    page.get_by_role("link", name="core.tiff").click()
    check = page.get_by_role("region", name="Quality check")
    expect(check).to_contain_text("Not used")
    press(check, "Use it anyway")
    expect(check).not_to_contain_text("Not used")
    study.wait_for_encoding()
    assert study.slides(state="ready", has_findings=True)

    press(check, "Give the scale")
    page.get_by_label("Microns per pixel").fill("4")
    press(page, "Save")
    expect(check).to_contain_text("It found nothing wrong.")
    expect(page.get_by_text("4 µm a pixel")).to_be_visible()
    page.get_by_text("Tissue and patches").click()
    expect(page.get_by_test_id("found")).to_be_visible()
    assert_accessible(page)

    press(check, "Exclude it")
    expect(check).to_contain_text("An admin has excluded this slide.")
    press(check, "Include it again")
    expect(check).to_contain_text("It found nothing wrong.")
    assert len(study.slides(state="ready")) == 1


def test_encoders_are_compared_and_one_is_changed_to(labelled, manage):
    study = labelled(60, test_share=0)
    page = manage(study, "settings")
    press(page, "Try another")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Model", exact=True).select_option("efficientnet-b0")
    press(dialog, "Compare")
    expect(dialog).to_contain_text("uses that encoder already")
    dialog.get_by_label("Scale").fill("1")
    press(dialog, "Compare")
    present, tried = (rows_of(page, "Label, on 60 slides of 20 patients").nth(n) for n in (0, 1))
    expect(present).to_contain_text("In use")
    expect(tried).to_contain_text("Unclear")
    assert_accessible(page)
    press(tried, "Change to it")
    press(page, "Encode again")
    expect(tried).to_contain_text("In use")
    assert study.admin.get("settings")["encoding"]["patch_mpp"] == 1
