"""Whatever goes wrong between the key press and the database, an answer is stored exactly once."""

import re

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.workstation.desk import READING
from tests.support.lab import PASSWORD


def test_grading_goes_on_through_a_dropped_connection(queued, sit):
    desk = sit(queued(3))
    upcoming = desk.wait_for_upcoming()
    desk.page.context.set_offline(True)
    desk.answer("33")
    desk.expect_slide(upcoming)
    desk.answer("44")
    desk.press("Control+z")
    desk.answer("55")
    desk.expect_text("Waiting for the server")
    desk.expect_text("answers waiting to be sent")
    assert_accessible(desk.page)

    desk.page.context.set_offline(False)
    desk.answer("b")
    assert [row["label"] for row in desk.stored(5)] == ["1", "4", None, "5", "0"]


def test_an_answer_whose_reply_was_lost_is_not_stored_twice(queued, sit):
    desk = sit(queued(2))
    desk.slide()  # Firefox reports a font whose download a reload has cut short.
    # In the page, because Firefox gives a route no request's body to pass on.
    desk.page.add_init_script("""{
        const send = window.fetch;
        let replies = 0;
        window.fetch = async (request, ...more) => {
            const reply = await send(request, ...more);
            if (request.url?.endsWith("/reading") && !replies++) throw new TypeError("Lost");
            return reply;
        };
    }""")
    desk.page.reload()
    desk.answer("34")
    desk.expect_text("1 answer waiting to be sent")
    desk.expect_text("Saved: 3+4")
    desk.stored(1)


def test_a_reload_keeps_the_draft_and_the_unsent_answer(queued, sit):
    desk = sit(queued(2))
    desk.wait_for_upcoming()
    desk.page.route(READING, lambda route: route.abort())
    desk.answer("34")
    second = desk.slide()
    desk.press("4", "3", "c", "h", "m")
    desk.expect_text("1 answer waiting to be sent")

    desk.page.on("dialog", lambda leaving: leaving.accept())
    desk.page.reload()
    desk.expect_text("Waiting for the server")
    desk.page.unroute(READING)
    desk.expect_slide(second)
    desk.press("Enter")
    answers = [(row["gleason"], row["comment"]) for row in desk.stored(2)]
    assert answers == [("3+4", None), ("4+3", "hm")]


def test_a_double_submit_answers_one_slide(queued, sit):
    desk = sit(queued(3))
    desk.wait_for_upcoming()
    desk.answer(["3", "4", "Enter"])
    desk.wait_for_upcoming()
    desk.press("b")
    desk.page.get_by_role("button", name="Submit").dblclick()
    desk.expect_text("1 slide left")
    assert [row["label"] for row in desk.stored(2)] == ["2", "0"]


def test_an_expired_sign_in_asks_for_the_password_in_place(queued, sit):
    desk = sit(queued(2))
    upcoming = desk.wait_for_upcoming()
    desk.page.context.clear_cookies()
    desk.answer("45")
    dialog = desk.page.get_by_role("dialog", name="Your sign-in has expired")
    expect(dialog).to_be_visible()
    assert_accessible(desk.page)

    dialog.get_by_label("Password", exact=True).fill(PASSWORD)
    desk.press("Enter")
    expect(dialog).to_be_hidden()
    assert desk.answer("b") == upcoming
    assert [row["label"] for row in desk.stored(2)] == ["5", "0"]


def test_a_refused_answer_stays_in_sight(queued, sit):
    desk = sit(queued(1))
    desk.slide()
    desk.user.answer(desk.user.next(), "benign")  # As if on another computer.
    desk.answer("55")
    desk.expect_text("“5+5 · GG 5” was not saved")
    desk.page.reload()
    desk.expect_text("Nothing to grade")
    assert_accessible(desk.page)
    desk.click("Keep “Benign”")
    expect(desk.page.get_by_role("alert")).to_have_count(0)
    assert desk.stored(1)[0]["label"] == "0"


def test_a_slide_that_leaves_the_queue_stays_on_the_screen_and_says_so(queued, sit):
    desk = sit(queued(2, isup=False))
    slide, upcoming = desk.slide(), desk.wait_for_upcoming()
    admin = desk.study.admin
    [entry] = [each for each in admin.items("queue") if each["slide_id"] == slide]
    admin.call("DELETE", f"queue/{entry['id']}")
    desk.page.evaluate("document.dispatchEvent(new Event('visibilitychange', {bubbles: true}))")
    desk.expect_text("This slide has left your queue")
    desk.expect_slide(slide)
    desk.click("go on to the next")
    desk.expect_slide(upcoming)


def test_a_screen_whose_code_cannot_be_fetched_leaves_the_rest_working(queued, sit):
    desk = sit(queued(1, isup=False), name="admin", role="admin")
    slide = desk.slide()
    desk.page.context.set_offline(True)
    desk.click("History", "link")
    desk.expect_text("Your own answers")
    desk.expect_text("The server cannot be reached")
    desk.click("Manage", "link")
    desk.click("Reload")
    desk.expect_text("The server cannot be reached")
    assert_accessible(desk.page)

    desk.page.context.set_offline(False)
    desk.click("Grade", "link")
    desk.expect_slide(slide)
    desk.click("Manage", "link")
    desk.click("Reload")
    expect(desk.page.get_by_role("heading", name="Dashboard")).to_be_visible()


def test_evidence_can_be_ruled_on_when_an_upgrade_has_replaced_its_chart(new_study, images, sit):
    study = new_study(test_share=0)
    study.import_rows(*images, labelled=60)
    study.run_round(noisy=1)
    desk = sit(study, "review", "reviewer-1", "reviewer")
    desk.slide()
    gone = {"status": 404, "content_type": "text/javascript"}  # Else Firefox reports its type.
    desk.page.route(re.compile("/assets/"), lambda route: route.fulfill(**gone))
    desk.answer("1")
    expect(desk.page.get_by_role("button", name="Reload")).to_be_visible()
    desk.answer("x")
    assert desk.stored(1, "reviews")[0]["verdict"] == "exclude"
