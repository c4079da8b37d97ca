from PIL import Image
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import MARKUP, go_to, press, rows_of
from tests.browser.workstation.desk import Desk


def launch(page, number, question, slides):
    go_to(page, "Rounds")
    press(page, "Launch a round")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Question to learn").select_option(label=question)
    dialog.get_by_label("To grade: unit").select_option("slides")
    dialog.get_by_label("To grade", exact=True).fill(str(slides))
    press(dialog, "Launch")
    expect(page.get_by_role("row", name=f"Round {number}")).to_contain_text("Done")


def test_a_running_study_gains_a_class_merges_two_and_learns_a_second_question(
    labelled, manage, open_page, tmp_path
):
    study = labelled(test_share=0)
    study.run_round(informative=1, noisy=0)
    reader = study.member("reader-1")
    desk = Desk(open_page(reader, f"/projects/{study.name}/grade"), study, reader)
    desk.slide()
    desk.press("2")
    expect(desk.readout).to_contain_text("middle")

    page = manage(study, "questions")
    dialog, classes = page.get_by_role("dialog"), rows_of(page, "Classes of Label")
    press(page, "Add a class")
    dialog.get_by_label("Name").fill("extreme")
    dialog.get_by_label("Description").fill(MARKUP)
    press(dialog, "Add the class")
    press(classes.filter(has_text="extreme"), "Edit")
    Image.new("RGB", (400, 300), "orchid").save(picture := tmp_path / "extreme.png")
    dialog.get_by_label("Caption").fill("Sheets of cells")
    dialog.locator("input[type=file]").set_input_files(picture)
    expect(dialog.get_by_label("Remove picture 1")).to_be_visible()
    assert_accessible(page)
    press(dialog, "Save")
    press(classes.filter(has_text="middle"), "Merge")
    dialog.get_by_label("Into").select_option(label="low")
    press(dialog, "Merge")
    expect(classes).to_contain_text(["low", "high", "extreme"])
    press(page, "Add a question")
    dialog.get_by_label("Title").fill("Invasión")
    dialog.get_by_label("Classes").fill("absent, present")
    assert_accessible(page)
    press(dialog, "Add the question")
    expect(page.get_by_role("region", name="Invasión").first).to_contain_text("In tables: invasion")
    page.get_by_label("Instructions for readers").fill("Grade the worst part.")
    press(page, "Save the instructions")
    expect(page.get_by_text("The instructions are saved.")).to_be_visible()
    assert_accessible(page)

    # 2 was middle, and would now be high.
    desk.page.reload()
    desk.slide()
    expect(desk.readout).to_contain_text("Type a label's number")
    desk.press("/")
    guide = desk.page.get_by_role("dialog")
    expect(guide).to_contain_text(f"Grade the worst part.Labellowhighextreme{MARKUP}Sheets")
    expect(guide.get_by_role("img", name="An example")).to_have_js_property("naturalWidth", 400)
    assert_accessible(desk.page)
    desk.press("/")
    expect(guide).to_be_hidden()
    desk.answer("3")
    assert desk.stored(1)[0]["label"] == "extreme"

    launch(page, 2, "Invasión", 10)
    slides = study.slides()
    desk.page.reload()
    for number in range(2):
        is_high = study.truth[slides[read := desk.slide()]["file"]] == "high"
        desk.press("2" if is_high else "1", "Enter")
        expect(desk.readout).to_contain_text("Now: Invasión")
        if not number:
            assert_accessible(desk.page)
        desk.answer(["j", "2" if is_high else "1"])
        expect(desk.page.locator(f"[data-slide='{read}']:visible")).to_have_count(0)
    desk.stored(3)
    desk.page.close()
    while slide := reader.next():
        is_high = study.truth[slides[slide["slide_id"]]["file"]] == "high"
        label, invasion = ("high", "present") if is_high else ("low", "absent")
        reader.answer(slide, label, fields={"invasion": invasion})
    launch(page, 3, "Invasión", 1)
    page.get_by_role("link", name="Round 3").click()
    expect(rows_of(page, "Slides in this round").first).to_contain_text("sent")
    assert_accessible(page)
    right = [
        (slide["model_invasion"] == "present") == (study.truth[slide["file"]] == "high")
        for slide in study.slides().values()
    ]
    assert sum(right) > 0.8 * len(right)
    page.goto(f"/projects/{study.name}/admin/rounds/1")
    expect(page.get_by_role("region", name="Settings")).to_contain_text("low, middle, high")


def test_a_reviewer_settles_a_number_and_leaves_the_label_as_it_is(labelled, open_page):
    study = labelled(0, fields=[{"key": "size", "title": "Size", "kind": "number", "unit": "mm"}])
    study.admin.post("queue", slides=list(study.slides())[:1], readings=2)
    for name, size in (("one", 4), ("other", 9)):
        reader = study.member(name)
        reader.answer(slide := reader.next(), "low", fields={"size": size})
    reviewer = study.member("reviewer", "reviewer")
    desk = Desk(open_page(reviewer, f"/projects/{study.name}/review"), study, reviewer)
    desk.slide()
    desk.press("3")
    desk.page.get_by_role("textbox", name="Size").fill("8")
    desk.press("Enter")
    desk.expect_text("Earlier readings")
    desk.press("g")
    assert_accessible(desk.page)
    desk.click("Correct to 8")
    desk.stored(1, "reviews")
    found = study.slide(slide)
    assert (found["label"], found["answers"]["size"]["label"]) == ("low", "8")
