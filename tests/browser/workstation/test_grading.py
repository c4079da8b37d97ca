import re

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.workstation.desk import TABLET


def test_a_queue_is_graded_by_keyboard_alone(queued, sit):
    desk = sit(queued(3))
    first, second = desk.slide(), desk.wait_for_upcoming()
    desk.press("3", "4")
    expect(desk.readout).to_have_text("3+4 = 7 Grade group 2")
    assert_accessible(desk.page)
    desk.press("Enter")
    assert desk.answer("b") == second

    desk.slide()
    desk.press("5", "3", "v", "v", "c")
    desk.page.keyboard.type("<b>apex</b> 44")
    desk.press("Tab", "2", "0", "Tab", "Space", "Tab", "Tab", "1", ".", "5")
    desk.press("Enter")
    desk.expect_text("Nothing to grade")
    assert_accessible(desk.page)

    readings = desk.stored(3)
    assert [row["slide_id"] for row in readings[:2]] == [first, second]
    labels = [(row["label"], row["gleason"]) for row in readings]
    assert labels == [("2", "3+4"), ("0", None), ("4", "5+3")]
    last = readings[-1]
    assert (last["comment"], last["confidence"]) == ("<b>apex</b> 44", "medium")
    assert last["fields"] == {
        "percent_pattern_4": 20,
        "cribriform_or_intraductal": True,
        "tumour_length_mm": 1.5,
    }
    assert last["seconds"] is not None


def test_stray_keys_submit_nothing(queued, sit):
    desk = sit(queued(2))
    slide = desk.slide()
    desk.press(*"abdefghijklmnopqrstuvwxyz0123456789", "Space", "Escape", "Backspace", "Enter")
    for incomplete in ("3", "2", "344", "342", "u"):
        desk.press("Backspace", *incomplete, "Enter")
    desk.page.keyboard.down("Enter")
    desk.press("4", "4")
    desk.page.keyboard.down("Enter")  # Still held from before.
    desk.page.keyboard.up("Enter")

    desk.press("?")
    expect(desk.page.get_by_role("dialog")).to_contain_text("Gleason patterns")
    assert_accessible(desk.page)
    desk.press("b", "Escape")
    expect(desk.readout).to_contain_text("4+4")
    desk.page.get_by_role("textbox", name="Pattern 4").press_sequentially("150")
    desk.press("Enter")
    desk.expect_text("At most 100")
    desk.expect_slide(slide)
    desk.stored(0)


def test_outcomes_are_recorded_and_none_becomes_a_label(queued, sit):
    desk = sit(queued(4))
    deferred = desk.answer("d")
    for keys in ("uuu", "a", "s"):
        desk.answer(keys)
    desk.expect_text("1 slide deferred by you")
    readings = desk.stored(4)
    outcomes = [row["outcome"] for row in readings]
    assert outcomes == ["deferred", "unsuitable", "atypical", "second_opinion"]
    assert readings[1]["comment"] == "Too little tissue"
    assert not any(slide["label"] for slide in desk.study.slides().values())

    desk.click("Open deferred slides", "link")
    desk.click("Answer", "link")
    assert desk.answer("33") == deferred
    desk.expect_text("You have no deferred slides")
    assert desk.study.slides()[deferred]["label"] == "1"


def test_undo_brings_the_slide_back_and_the_history_corrects_it(queued, sit):
    desk = sit(queued(3))
    first = desk.answer("34")
    second = desk.slide()
    desk.press("Control+z")
    desk.expect_slide(first)
    expect(desk.readout).to_contain_text("3+4")
    desk.answer("43")
    desk.expect_slide(second)

    desk.click("History", "link")
    expect(desk.page.get_by_role("row")).to_contain_text(["Answer", "4+3 · GG 3"])
    assert_accessible(desk.page)
    desk.click("Change", "link")
    desk.answer("45")
    expect(desk.page.get_by_role("row")).to_contain_text(["Answer", "4+5 · GG 5"])
    assert [row["gleason"] for row in desk.stored(4)] == ["3+4", None, "4+3", "4+5"]
    assert desk.study.slides()[first]["label"] == "5"


def test_the_empty_queue_says_who_has_the_slides(queued, sit):
    study = queued(2, isup=False)
    other = study.member("reader-2")
    held = other.next()
    desk = sit(study)
    desk.expect_text("2 slides with someone else")

    desk.page.clock.install()
    desk.page.reload()
    desk.expect_text("The queue is not finished")
    other.answer(held, outcome="deferred")
    desk.page.clock.fast_forward("00:30")
    desk.expect_slide(held["slide_id"])


def test_another_scheme_has_its_own_keys_and_words_on_a_tablet(queued, sit):
    desk = sit(queued(2, isup=False), viewport=TABLET)
    desk.slide()
    desk.press("?")
    expect(desk.page.get_by_role("dialog")).to_contain_text("1–3")
    expect(desk.page.locator("body")).not_to_contain_text(re.compile("Gleason|Benign|GG|µm|×"))
    desk.press("Escape")
    expect(desk.scale).to_contain_text("px")
    assert_accessible(desk.page)

    desk.answer("2")
    desk.slide()
    desk.click("high 3")
    desk.click("Submit")
    assert [row["label"] for row in desk.stored(2)] == ["middle", "high"]


def test_the_model_is_shown_after_the_answer_and_never_before(new_study, biopsies, sit):
    study = new_study(labels="isup", show_model_after_answer=True, test_share=0)
    study.import_rows(*biopsies, labelled=20)
    study.run_round(informative=2, confident=0, noisy=0)
    desk = sit(study)
    attention = desk.page.get_by_test_id("tint")
    desk.slide()
    expect(attention).to_have_count(0)

    first = desk.answer("44")
    desk.expect_text("The model says")
    expect(attention).to_be_visible()
    desk.expect_slide(first)
    assert_accessible(desk.page)
    desk.press("Enter")
    assert desk.slide() != first
    expect(attention).to_have_count(0)
    expect(desk.page.get_by_text("The model says")).to_have_count(0)
    assert desk.stored(1)[0]["blind"]
