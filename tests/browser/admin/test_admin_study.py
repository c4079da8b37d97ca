"""An admin follows a study: its rounds, dashboard and map, and the checks on its model."""

import io
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import MARKUP, open_folder, press, rows_of
from tests.support.images import CLASSES, write_cohort
from tests.support.servers import wait_until
from tests.support.stack import ENDLESS_ROUND


def test_a_round_is_launched_with_the_settings_typed_and_followed_to_its_score(labelled, manage):
    study = labelled()
    page = manage(study, "rounds")
    expect(page.get_by_text("No rounds yet")).to_be_visible()
    press(page, "Launch a round")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("To grade: unit").select_option("slides")
    dialog.get_by_label("To grade", exact=True).fill("4")
    dialog.get_by_label("To flag for review", exact=True).fill("7")
    dialog.get_by_label("Slides to grade from one patient").select_option("ranked")
    dialog.get_by_label("Strategy").select_option("margin")
    press(dialog, "Learner, engine and seed")
    dialog.get_by_label("Learner", exact=True).select_option("kernel")
    dialog.get_by_label("Seed", exact=True).fill("11")
    assert_accessible(page)
    press(dialog, "Launch")

    expect(rows_of(page, "Rounds")).to_contain_text(["Done"])
    done = study.admin.get("rounds/1")
    asked = {"strategy": "margin", "informative": 4, "confident": None, "noisy": 0.07}
    asked["learner"] = "kernel"
    assert done["settings"].items() >= (asked | {"patient_aware": "ranked", "seed": 11}).items()
    expect(rows_of(page, "Rounds")).to_contain_text([f"{done['metrics']['test']['unread']} unread"])
    press(page, "Launch a round")
    expect(dialog.get_by_label("To flag for review", exact=True)).to_have_value("7")
    expect(dialog.get_by_label("To grade: unit")).to_have_value("slides")


def test_a_failed_round_gives_its_cause_and_a_slow_one_is_cancelled_and_retried(labelled, manage):
    study = labelled()
    study.admin.post("rounds", engine="finetune", recipe={"network": "no_such_network"})
    cause = study.follow("rounds/1")["error"]
    page = manage(study, "rounds")
    expect(page.get_by_role("region", name="Round 1 failed")).to_contain_text(cause)

    study.admin.post("rounds", **ENDLESS_ROUND)
    page.reload()
    for button in ("Cancel the round", "Try it again", "Cancel the round"):
        if button == "Cancel the round":
            expect(page.get_by_role("progressbar")).to_be_visible()
            expect(page.get_by_role("button", name="Launch a round")).to_be_disabled()
        press(page, button)
    expect(page.get_by_role("heading", name="Round 2 was cancelled")).to_be_visible()
    actions = [event["action"] for event in study.admin.items("audit", search="round.")]
    assert actions[:3] == ["round.cancelled", "round.retried", "round.cancelled"]
    assert_accessible(page)


def test_a_round_that_waits_shows_an_empty_bar_and_a_busy_worker_can_be_freed(
    stack, labelled, manage
):
    ahead, study = labelled(), labelled()
    ahead.admin.post("rounds", **ENDLESS_ROUND)
    wait_until(lambda: ahead.admin.get("rounds/1")["state"] == "running", "the round ahead")
    study.admin.post("rounds")
    bar = manage(study, "rounds").get_by_role("progressbar", name="Waiting for a worker")
    expect(bar).to_be_visible()
    expect(bar).to_have_attribute("aria-valuenow", "0")
    stack.leave_worker_idle()
    assert study.run_round()["number"] == 2


def test_the_dashboard_gives_the_score_with_all_that_it_leaves_out(trained, manage):
    page = manage(trained, "dashboard")
    test = trained.admin.get("rounds/2")["metrics"]["test"]
    score = test["score"]
    card = page.get_by_role("region", name="Test score")
    expect(card).to_contain_text(f"{score['value']:.3f}95% interval {score['low']:.3f} to")
    expect(card).to_contain_text("Scored on 18 of 18 test slides: 0 unread, 0 disputed, 0 excluded")
    expect(card.get_by_role("img", name=re.compile("Round 1, .* Round 2, "))).to_be_visible()
    expect(page.get_by_text("may be optimistic")).to_have_count(0)
    cells = page.get_by_role("region", name="Confusion matrix", exact=True).locator("tbody td")
    expect(cells).to_have_text([str(count) for row in score["confusion"] for count in row])
    expect(rows_of(page, "Scores by site")).to_contain_text([MARKUP, "south"])
    rate = trained.admin.get("review/summary")["error_rate"]["value"]
    flags = page.get_by_role("region", name="Flags against controls", exact=True)
    expect(flags).to_contain_text(f"{rate:.1%}")

    card.get_by_label("Round", exact=True).select_option("1")
    expect(card).to_contain_text("Scored on 15 of 18 test slides: 3 unread")


def test_the_dashboard_gives_the_calibration_error(labelled, manage):
    study = labelled(60, test_share=0.4)
    calibration = study.run_round(informative=5)["metrics"]["test"]["calibration"]
    card = manage(study, "dashboard").get_by_role("region", name="Test score")
    expect(card).to_contain_text(f"Calibration error{calibration['error']:.3f}")


def test_a_score_without_patient_ids_may_be_optimistic(new_study, images, manage):
    folder, rows = images
    study = new_study(test_share=0.3)
    study.import_rows(folder, [row | {"patient": ""} for row in rows], labelled=60)
    study.run_round()
    page = manage(study, "dashboard")
    expect(page.get_by_role("region", name="Test score")).to_contain_text("may be optimistic")


def test_a_point_on_the_map_opens_its_slide(trained, manage):
    page = manage(trained, "map")
    page.get_by_text("Decision", exact=True).click()
    chart = page.get_by_role("img", name=re.compile("Flagged as noisy: 2"))
    expect(chart.locator("canvas")).to_be_visible()
    pixels = np.asarray(Image.open(io.BytesIO(chart.screenshot())).convert("RGB")).astype(int)
    orange = pixels[..., 0] - pixels[..., 2] > 130
    orange[:28] = False  # The legend.
    top, left = np.argwhere(orange)[0]
    chart.click(position={"x": int(left), "y": int(top) + 4})

    flagged = trained.admin.items("rounds/2/slides", decision="noisy")
    expect(page).to_have_url(re.compile("|".join(row["slide_id"] for row in flagged)))
    timeline = page.get_by_role("region", name="Timeline")
    expect(timeline).to_contain_text("Put in the noisy pool by round 2")
    expect(page.locator("[data-drawn=true]")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text(re.compile("µm|micron|Gleason", re.I))
    assert_accessible(page)
    page.go_back()
    expect(chart).to_be_visible()


def test_a_reader_study_shows_kappas_for_each_group(labelled, manage):
    study = labelled(60)
    study.run_round(noisy=3)
    page = manage(study, "reader-study")
    press(page, "Start a study")
    page.get_by_label("Slides in each group").fill("4")
    press(page, "Queue the slides")
    expect(page.get_by_role("alert")).to_contain_text("Each slide needs 2 readers")
    readers = [study.member(name) for name in ("reader-1", "reader-2")]
    press(page, "Queue the slides")
    expect(page.get_by_text("Noisy: 0 of 3 read")).to_be_visible()

    for reader in readers:
        study.grade_queue(reader)
    page.reload()
    expect(page.get_by_text("Noisy: 3 of 3 read")).to_be_visible()
    pooled = rows_of(page, "Agreement in study 1").filter(has_text="Easy")
    expect(pooled).to_contain_text(["All readers", "All readers and the label"])
    press(page, "By reader")
    easy = rows_of(page, "Each reader's agreement in study 1").filter(has_text="Easy")
    expect(easy).to_contain_text(["reader-1 and the label", "reader-2 and", "and reader-2"])
    expect(easy.last).to_contain_text("100%")
    assert_accessible(page)


def test_the_sealed_set_is_scored_once_after_a_confirmation(labelled, manage):
    study = labelled(30, sealed_share=0.3)
    study.run_round()
    page = manage(study, "sealed-set")
    expect(page.get_by_text("once none of its slides is unread")).to_be_visible()
    expect(page.get_by_role("button", name="Score the sealed set")).to_be_disabled()

    study.grade_queue(study.member("reader-1"))
    page.reload()
    press(page, "Score the sealed set")
    expect(page.get_by_role("button", name="Score round 1")).to_be_disabled()
    page.get_by_label("I understand").check()
    assert_accessible(page)
    press(page, "Score round 1")
    card = page.get_by_role("region", name="Sealed score of round 1")
    expect(card).to_contain_text("sealed slides: 0 unread, 0 disputed, 0 excluded")
    expect(card).to_contain_text(f"{study.admin.get('sealed-set')['result']['score']['value']:.3f}")
    expect(page.get_by_role("rowheader")).to_have_text(list(CLASSES))
    expect(page.get_by_role("button", name="Score the sealed set")).to_have_count(0)


def test_new_slides_are_graded_without_joining_the_project(stack, trained, manage):
    rows = write_cohort(stack.slides / "new", 3, first=400)
    (stack.slides / "new/broken.png").write_text("not a picture")
    page = manage(trained, "predictions")
    press(page, "Grade new slides")
    open_folder(page, stack, "new")
    expect(page.get_by_text("It holds 4 slide files")).to_be_visible()
    assert_accessible(page)
    press(page, "Grade them")

    graded = [re.compile(f"^{row['file']}.{row['label']}") for row in rows]
    expect(rows_of(page, "Predicted slides")).to_have_text([re.compile("^broken.png"), *graded])
    assert_accessible(page)
    assert len(trained.slides()) == 90


def test_an_audit_fills_the_review_queue_and_asks_for_no_readings(labelled, manage):
    study = labelled(test_share=0.2)
    page = manage(study, "rounds")
    press(page, "Audit the labels")
    page.get_by_label("Held-out labels to check").fill("3")
    page.get_by_label("Labels to flag").fill("4")
    press(page, "Start the audit")
    expect(rows_of(page, "Rounds")).to_contain_text(["Done"])
    assert len(study.admin.items("queue", reason="flagged")) == 4
    assert len(study.admin.items("queue", reason="held-out-check")) == 3
    assert not study.admin.items("queue", purpose="grading")
    expect(page.get_by_text("share of wrong labels")).to_be_visible()
    press(page, "Launch a round")
    expect(page.get_by_label("To grade", exact=True)).to_have_value("10")


def test_a_spot_check_gives_the_models_error_rate_and_missed_cancers(labelled, manage):
    study = labelled(30, test_share=0)
    study.run_round(informative=0)
    page = manage(study, "spot-check")
    press(page, "Start a spot check")
    page.get_by_role("dialog").get_by_label("Slides").fill("10")
    press(page, "Queue the slides")
    card = page.get_by_role("region", name="Spot check 1")
    expect(card).to_contain_text("0 of 10 slides answered")

    reader, slides, cleared = study.member("reader-1"), study.slides(), 0
    while assignment := reader.next():
        reader.answer(assignment, "high")
        cleared += slides[assignment["slide_id"]]["model_label"] == "low"
    page.reload()
    expect(card).to_contain_text(f"Missed cancers{cleared / 10:.1%}")
    expect(card).to_contain_text(f"{cleared} of 10 slides that people found not “low”")
    assert cleared > 0
    assert_accessible(page)
