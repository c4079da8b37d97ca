"""All three roles, through two rounds, on whole slides."""

import re

from playwright.sync_api import expect

from tests.browser.workstation.desk import Desk
from tests.support.lab import PASSWORD


def sign_in(open_page, study, user, screen):
    page = open_page(None, f"/projects/{study.name}/{screen}")
    page.get_by_label("Name").fill(user.name)
    page.get_by_role("textbox", name="Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in", exact=True).click()
    return Desk(page, study, user)


def launch(admin, number, sizes, strategy="auto"):
    admin.click("Launch a round")
    dialog = admin.page.get_by_role("dialog")
    dialog.get_by_label("Strategy").select_option(strategy)
    for field, percent in sizes.items():
        dialog.get_by_label(field, exact=True).fill(str(percent))
    dialog.get_by_role("button", name="Launch", exact=True).click()
    row = admin.page.get_by_role("row", name=f"Round {number}")
    expect(row).to_contain_text("Done")


def test_two_rounds_with_an_admin_a_pathologist_and_a_reviewer(new_study, biopsies, open_page):
    study = new_study(labels="isup", test_share=0.2, controls_per_flag=0)
    study.import_rows(*biopsies)
    slides = study.slides()

    def true_keys(desk):
        return study.truth[slides[desk.slide()]["file"]].replace("benign", "b").replace("+", "")

    admin = sign_in(open_page, study, study.admin, "admin/rounds")
    launch(admin, 1, {"To grade": 60})

    pathologist = sign_in(open_page, study, study.member("reader-1"), "grade")
    for _ in range(3):
        read = pathologist.answer(true_keys(pathologist))
        expect(pathologist.page.locator(f"[data-slide='{read}']:visible")).to_have_count(0)
    pathologist.stored(3)
    study.grade_queue(pathologist.user)
    pathologist.page.reload()
    pathologist.expect_text("Nothing to grade")
    readings = pathologist.stored(12 + 4)
    assert all(
        (r["gleason"] or "benign") == study.truth[slides[r["slide_id"]]["file"]] for r in readings
    )

    # With two labels a grade, `auto` would be sure of no slide.
    launch(admin, 2, {"To grade": 10, "To pseudo-label": 10, "To flag for review": 5}, "pathal")
    [flag] = study.admin.items("noisy-pool")
    reviewer = sign_in(open_page, study, study.member("reviewer-1", "reviewer"), "review")
    reviewer.expect_slide(flag["slide_id"])
    reviewer.answer(true_keys(reviewer))
    reviewer.expect_text("Earlier readings")
    reviewer.press("k", "Enter")
    reviewer.expect_text("Nothing to review")
    assert reviewer.stored(1, "reviews")[0]["verdict"] == "confirm"
    assert study.slide(flag)["source"] == "review"

    def open_screen(screen):
        admin.page.goto(f"/projects/{study.name}/admin/{screen}")
        return admin.page

    score = study.admin.get("rounds/2")["metrics"]["test"]["score"]
    shown = open_screen("dashboard").get_by_role("region", name="Test score").first
    expect(shown).to_contain_text(
        re.compile(f"{abs(score['value']):.2f}|{abs(score['value']):.3f}")
    )
    guesses = open_screen("pseudo-labels").get_by_role("table", name="Pseudo-labels")
    expect(guesses).to_contain_text(study.admin.items("pseudo-labels")[0]["file"])
    expect(
        open_screen("noisy-pool?history=true").get_by_role("table", name="Noisy pool")
    ).to_contain_text(flag["file"])
