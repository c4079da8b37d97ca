"""What is stored is what the reader meant: after an undo, a second tab or a change of mind."""

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.workstation.desk import READING, Desk
from tests.support.lab import PASSWORD


def correct_the_last(desk):
    desk.click("History", "link")
    desk.click("Change", "link")
    return desk.slide()


def test_a_score_is_typed_as_the_panel_writes_it_and_its_details_must_fit(queued, sit):
    desk = sit(queued(2))
    desk.slide()
    desk.press("e")
    expect(desk.scale).to_contain_text("10×")
    desk.page.keyboard.type("5+5=10")
    expect(desk.readout).to_have_text("5+5 = 10 Grade group 5")
    desk.press("-")  # From 10×, since neither sign has zoomed.
    expect(desk.scale).to_contain_text("5×")
    desk.press("Enter")

    desk.slide()
    desk.page.get_by_role("textbox", name="Pattern 4").press_sequentially("30")
    desk.press("Escape", "3", "3", "Enter")
    desk.expect_text("Not with this grade")
    desk.answer("3+4=7")
    assert [row["gleason"] for row in desk.stored(2)] == ["5+5", "3+4"]


def test_undo_takes_back_whatever_was_done_last(queued, sit):
    desk = sit(queued(3))
    first = desk.answer("34")
    second = desk.answer("b")
    third = desk.slide()
    desk.press("4", "4", "m")
    desk.drag((300, 300), (400, 300), (400, 400))
    expect(desk.page.get_by_test_id("region")).to_be_visible()
    desk.press("Control+z")
    expect(desk.page.get_by_test_id("region")).to_have_count(0)
    expect(desk.readout).to_contain_text("4+4")
    desk.press("Control+z")
    expect(desk.readout).to_contain_text("Type both patterns")
    assert desk.slide() == third

    desk.click("History", "link")
    desk.page.get_by_role("link", name="Change").nth(1).click()
    desk.answer("43")
    desk.click("Grade", "link")
    desk.expect_slide(third)
    desk.press("Control+z")
    desk.expect_slide(first)
    assert desk.stored(4)[-1]["slide_id"] == first
    assert desk.study.slides()[second]["label"] == "0"


def test_a_correction_starts_from_the_last_answer_and_can_be_made_again_offline(queued, sit):
    desk = sit(queued(1))
    slide = desk.answer("uu")
    correct_the_last(desk)
    desk.press("5", "5")
    desk.page.go_back()
    desk.click("Change", "link")
    expect(desk.readout).to_have_text("Unsuitable Out of focus")

    desk.page.route(READING, lambda route: route.abort())
    desk.answer("34")
    desk.expect_text("Your own answers")
    desk.page.go_forward()
    expect(desk.readout).to_contain_text("3+4")
    desk.answer("43")
    desk.page.unroute(READING)
    answers = [(row["gleason"], row["comment"]) for row in desk.stored(3)]
    assert answers == [(None, "Out of focus"), ("3+4", None), ("4+3", None)]
    assert desk.study.slides()[slide]["gleason"] == "4+3"


def test_the_reader_chooses_between_the_answers_of_two_tabs(queued, sit):
    desk = sit(queued(1))
    other_tab = Desk(desk.page.context.new_page(), desk.study, desk.user)
    other_tab.page.goto(desk.page.url)
    assert other_tab.slide() == desk.answer("b")
    desk.stored(1)
    other_tab.answer("55")
    expect(other_tab.page.get_by_role("alert").first).to_contain_text(
        "already has your answer: Benign"
    )
    expect(other_tab.page.locator("body")).not_to_contain_text("supersedes")
    assert_accessible(other_tab.page)
    other_tab.click("Replace it")
    assert [row["label"] for row in other_tab.stored(2)] == ["0", "5"]


def test_a_deferred_slide_that_someone_else_has_answered_is_not_offered(queued, sit):
    study = queued(1, isup=False)
    desk = sit(study)
    desk.answer("d")
    desk.stored(1)
    other = study.member("reader-2")
    other.answer(other.next(), "low")
    desk.click("History", "link")
    desk.expect_text("No longer waiting")
    expect(desk.page.get_by_role("link", name="Answer")).to_have_count(0)
    desk.page.get_by_role("radiogroup").get_by_text("Deferred").click()
    desk.expect_text("You have no deferred slides")


def test_a_failed_save_is_not_shown_as_the_answer_before_it(queued, sit):
    desk = sit(queued(2, isup=False, show_model_after_answer=True))
    first = desk.answer("1")
    expect(desk.viewer).not_to_have_attribute("data-slide", first)  # There is no model yet.
    desk.page.route(READING, lambda route: route.fulfill(status=500), times=1)
    desk.answer("3")
    expect(desk.readout).to_have_text("high Not saved")
    desk.press("Control+z")
    desk.click("Send again")
    assert [row["label"] for row in desk.stored(2)] == ["low", "high"]


def test_a_waiting_answer_is_kept_for_its_author_when_someone_else_signs_in(queued, sit):
    desk = sit(queued(1, isup=False))
    desk.slide()
    other = {"name": desk.study.member("reader-2").name, "password": PASSWORD}
    assert desk.page.context.request.post("/api/v1/session", data=other).ok
    desk.answer("2")
    dialog = desk.page.get_by_role("dialog", name="Your sign-in has expired")
    expect(dialog).to_be_visible()

    desk.page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")
    expect(desk.page.get_by_label("Account of reader-2")).to_be_visible()
    expect(dialog).to_be_hidden()
    author = {"name": desk.user.name, "password": PASSWORD}
    assert desk.page.context.request.post("/api/v1/session", data=author).ok
    desk.page.reload()
    assert desk.stored(1)[0]["label"] == "middle"
