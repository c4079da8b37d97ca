"""The contact sheet, and painting a correction with a mouse and with fingers."""

from playwright.sync_api import expect
from sqlalchemy import update

from pathal.study.models.slides import Slide
from tests.browser.accessibility import assert_accessible
from tests.browser.admin.steps import press
from tests.service.study.cohort.test_tissue_corrections import SIZE, write_slide


def on_screen(page, x_level0, y_level0):
    box = page.get_by_test_id("found").bounding_box()
    scale = box["width"] / SIZE[0]
    return {"x": box["x"] + x_level0 * scale, "y": box["y"] + y_level0 * scale}


def open_brush(page, name):
    expect(page.get_by_role("region", name="Slide", exact=True)).to_have_attribute(
        "data-drawn", "true"
    )
    page.get_by_text(name, exact=True).click()


def drag(page, start, end):
    page.mouse.move(**on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(**on_screen(page, *end), steps=8)
    page.mouse.up()


def touch(page, *moments):
    """Each moment has the fingers that are down."""
    browser = page.context.new_cdp_session(page)
    browser.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    places = [[on_screen(page, *finger) for finger in fingers] for fingers in moments]
    for before, now in zip([[], *places], [*places, []], strict=True):
        kind = "touchStart" if len(now) > len(before) else "touchMove" if now else "touchEnd"
        points = [place | {"id": finger} for finger, place in enumerate(now)]
        browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_an_admin_finds_a_doubtful_slide_and_corrects_it(stack, new_study, manage):
    folder = stack.slides / "doubtful"
    folder.mkdir()
    write_slide(folder / "clean.tif")
    write_slide(folder / "inked.tif", seed=1, inked=True)
    study = new_study()
    study.import_folder(folder)
    page = manage(study, "slides")
    page.get_by_text("Contact sheet").click()
    frames = page.get_by_role("list", name="Tissue").get_by_role("listitem")
    expect(frames).to_contain_text(["inked.tif", "clean.tif"])
    expect(frames.first).to_contain_text("% ink")
    expect(frames.first.locator("img")).to_have_js_property("naturalWidth", 400)
    picture = frames.first.locator("img").get_attribute("src")
    assert_accessible(page)

    frames.first.get_by_role("link").click()
    [slide] = study.admin.items("tissue", search="inked")
    correction = f"/slides/{slide['id']}/correction"
    strokes = page.get_by_test_id("stroke")
    open_brush(page, "Leave out")
    drag(page, (100, 470), (450, 470))
    page.get_by_text("Add tissue").click()
    page.mouse.click(**on_screen(page, 800, 130))
    expect(strokes).to_have_count(2)
    press(page, "Clear")
    expect(strokes).to_have_count(0)
    press(page, "Undo")
    page.keyboard.press("Control+z")
    expect(strokes).to_have_count(1)
    touch(page, [(700, 300)], [(750, 300)], [(800, 300)])
    touch(page, [(600, 400)], [(620, 400)], [(620, 400), (700, 400)], [(600, 400), (720, 400)])
    expect(strokes).to_have_count(2)
    assert_accessible(page)

    page.get_by_role("link", name="People").click()
    press(page.get_by_role("dialog", name="Leave without saving?"), "Cancel")
    other_tab = manage(study, f"slides/{slide['id']}?view=tissue")
    open_brush(other_tab, "Add tissue")
    drag(other_tab, (700, 200), (900, 200))

    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    removed, added = study.admin.get(correction)["strokes"]
    assert (removed["adds"], added["adds"]) == (False, True)
    ends = [*removed["points_level0"][0], *added["points_level0"][-1]]
    assert all(abs(got - aim) <= 3 for got, aim in zip(ends, (100, 470, 800, 300), strict=True))

    press(other_tab, "Save")
    press(other_tab, "Load it again")
    expect(other_tab.get_by_test_id("stroke")).to_have_count(2)

    page.go_back()
    corrected = frames.filter(has_text="inked.tif")
    expect(corrected).to_contain_text("Corrected")
    expect(corrected.locator("img")).not_to_have_attribute("src", picture)


def test_an_older_project_is_told_what_it_sees_and_has_its_patches_chosen_again(
    stack, new_study, manage
):
    folder = stack.slides / "limited"
    folder.mkdir()
    write_slide(folder / "limited.tif", seed=2)
    study = new_study()
    study.admin.call("PUT", "encoding", {"max_patches": 2})
    study.import_folder(folder)
    with stack.database.transaction() as session:
        session.execute(update(Slide).filter_by(file="limited.tif").values(doubt=None))
    page = manage(study, "")
    told = "of a slide's tissue, on average. The project keeps at most 2 a slide."
    expect(page.get_by_text(told)).to_be_visible()
    assert_accessible(page)
    press(page, "Choose patches again")
    expect(page.get_by_text("Release 0.1 chose")).to_be_hidden()
    study.wait_for_encoding()
    page.get_by_role("link", name="Open the settings").click()
    expect(page.get_by_role("button", name="Change the encoder")).to_be_visible()
    expect(page.get_by_text(told)).to_be_visible()
