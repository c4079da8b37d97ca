import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.workstation.desk import TABLET


@pytest.fixture
def review(sit):
    return lambda study, **window: sit(study, "review", "reviewer-1", "reviewer", **window)


def rule(desk, keys):
    desk.expect_text("Earlier readings")
    return desk.answer(keys)


def test_flagged_labels_are_graded_blind_and_then_ruled_on(new_study, biopsies, review):
    study = new_study(labels="isup", test_share=0, controls_per_flag=0)
    study.import_rows(*biopsies, labelled=22)
    study.run_round(informative=1, confident=0, noisy=3)
    before = study.slides()
    desk = review(study)
    first = desk.slide()
    expect(desk.page.get_by_role("main")).not_to_contain_text("Flagged")
    assert_accessible(desk.page)

    desk.answer(["3", "5", "Enter"])
    desk.page.reload()
    for evidence in ("Flagged.", "Imported", "Prediction in round 1", "Complexity:", "noisy pool"):
        desk.expect_text(evidence)
    expect(desk.page.get_by_role("group", name="Likeliest other class")).to_be_visible()
    expect(desk.page.get_by_role("group", name="You, blind")).to_contain_text("3+5")
    expect(desk.page.get_by_test_id("tint")).to_be_visible()
    expect(desk.page.get_by_role("img", name="loss").locator("canvas")).to_be_visible()
    assert_accessible(desk.page)
    desk.click("Similar slide")
    expect(desk.page.get_by_role("dialog").locator("[data-drawn=true]")).to_be_visible()
    desk.press("e", "x")
    expect(desk.page.get_by_role("dialog").get_by_test_id("scale")).to_contain_text("10×")
    desk.press("Escape")
    expect(desk.page.get_by_role("button", name="Give the verdict")).to_be_disabled()
    assert rule(desk, "k") == first

    desk.answer("b")
    other_grade = "55" if before[desk.slide()]["label"] != "5" else "33"
    second = rule(desk, other_grade)
    desk.answer("uu")
    third = rule(desk, "x")
    desk.expect_text("Nothing to review")
    assert [row["verdict"] for row in desk.stored(3, "reviews")] == [
        "confirm",
        "correct",
        "exclude",
    ]
    after = study.slides()
    assert after[first]["label"] == before[first]["label"]
    assert after[second]["gleason"] == "+".join(other_grade)
    assert after[third]["label_state"] == "excluded"


def test_a_dispute_is_settled_and_the_verdict_changed(new_study, images, review, sit):
    folder, rows = images
    study = new_study()
    study.import_rows(folder, rows[:1])
    study.admin.post("queue", slides=list(study.slides()), readings=2)
    for name, label in (("reader-1", "low"), ("reader-2", "high")):
        reader = study.member(name)
        reader.answer(reader.next(), label, comment=f"<i>{label}</i>")
    desk = review(study, viewport=TABLET)
    desk.slide()
    expect(desk.page.get_by_role("main")).not_to_contain_text("reader-1")

    desk.answer("d")
    desk.expect_text("1 slide deferred by you")
    desk.press("Control+z")
    slide = desk.answer("2")
    desk.expect_text("<i>high</i>")
    expect(desk.page.get_by_role("button", name="Confirm")).to_have_count(0)
    assert_accessible(desk.page)
    rule(desk, "g")
    desk.expect_text("Saved: Correct to middle")

    desk.click("History", "link")
    desk.page.get_by_text("Verdicts").click()
    desk.click("Change", "link")
    desk.click("Correct")
    assert_accessible(desk.page)
    desk.click("high 3")
    desk.click("Correct to high")
    expect(desk.page.get_by_role("row")).to_contain_text(["Answer", "high"])
    assert [row["label"] for row in desk.stored(2, "reviews")] == ["middle", "high"]
    assert study.slides()[slide]["label"] == "high"

    admin = sit(study, "admin/reviews", "admin", "admin")
    admin.click("Review again")
    admin.page.get_by_role("dialog").get_by_role("button", name="Send to review").click()
    expect(admin.page.get_by_role("dialog")).to_have_count(0)
    admin.click("Review", "link")
    admin.answer("1")
    expect(admin.page.get_by_role("group", name="Earlier verdict")).to_contain_text("high")
    rule(admin, "g")
    admin.stored(1, "reviews")
    assert study.slides()[slide]["label"] == "low"
