import cmath
import math
import re

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible

TILES = re.compile("/tiles/")

_SEEN = """(canvas) => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((level, index) => index % 4 === 0 && level === 255).length;
}"""


def test_objectives_and_the_ruler_follow_the_true_scale(queued, sit):
    desk = sit(queued(1))
    desk.slide()
    for key, power in (("q", "2×"), ("t", "40×"), ("-", "20×")):
        desk.press(key)
        expect(desk.scale).to_contain_text(power)

    # At 20× a pixel of the screen is half a micron, however the slide is turned.
    desk.press("]", "]", "l")
    expect(desk.scale).to_contain_text(re.compile("^20×50 µm.*30°"))
    desk.drag((300, 300), (600, 700))
    length = desk.page.get_by_label("Measured length").inner_text()
    assert float(length.removesuffix(" µm")) == pytest.approx(250, rel=0.03)
    desk.press("Escape")
    expect(desk.page.get_by_role("button", name="Ruler")).to_have_attribute("aria-pressed", "false")
    expect(desk.page.get_by_label("Measured length")).to_have_count(0)


@pytest.mark.skipif("config.getoption('--firefox')", reason="Only Chromium lets a test touch")
def test_a_tablet_shows_every_answer_and_turns_the_slide_with_the_fingers(queued, sit):
    desk = sit(queued(1), viewport=(768, 950))
    touch = desk.page.context.new_cdp_session(desk.page)
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    desk.page.reload()
    desk.slide()
    desk.click("Unsuitable")
    for control in desk.page.locator("form button, form label, form textarea").all():
        expect(control).to_be_in_viewport(ratio=1)

    assert_accessible(desk.page)

    for degrees in range(41):
        arm = cmath.rect(100 + degrees, math.radians(degrees))
        fingers = [{"x": 400 + each.real, "y": 260 + each.imag} for each in (arm, -arm)]
        kind = "touchMove" if degrees else "touchStart"
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    expect(desk.scale).to_contain_text(re.compile(r"(3[89]|40)°"))


def test_the_overview_comes_back_after_a_dropped_connection(queued, sit):
    desk = sit(queued(1))
    desk.slide()
    thumbnails = re.compile("/thumbnail")
    desk.page.route(thumbnails, lambda route: route.abort())
    with desk.page.expect_event("requestfailed", lambda request: thumbnails.search(request.url)):
        desk.page.reload()
    desk.page.unroute(thumbnails)
    picture = desk.page.get_by_role("img", name="Overview").locator("img")
    expect(picture).not_to_have_js_property("naturalWidth", 0)


def test_the_overview_brightens_where_the_keys_have_panned(queued, sit):
    desk = sit(queued(1))
    desk.slide()
    seen = desk.page.get_by_role("img", name="Overview").locator("canvas")
    assert seen.evaluate(_SEEN) == 0
    desk.press("r")
    expect(desk.scale).to_contain_text("20×")
    desk.page.wait_for_function(_SEEN, arg=seen.element_handle())
    one_field = seen.evaluate(_SEEN)
    desk.press("Shift+ArrowRight", "Shift+ArrowRight")
    desk.page.wait_for_function(
        f"(canvas) => ({_SEEN})(canvas) > {2 * one_field}", arg=seen.element_handle()
    )


def test_a_region_is_stored_in_full_resolution_pixels(queued, sit):
    desk = sit(queued(1))
    pyramid = desk.user.get(f"/slides/{desk.slide()}/pyramid")
    box = desk.viewer.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    desk.press("m")
    desk.drag((x, y), (x + 60, y), (x + 60, y + 30))
    expect(desk.page.get_by_test_id("region")).to_be_visible()
    assert_accessible(desk.page)
    desk.answer("33")
    [region] = desk.stored(1)[0]["regions"]
    assert region["points"][0] == pytest.approx(
        [pyramid["width"] / 2, pyramid["height"] / 2], abs=10
    )


def test_a_zoom_fetches_only_where_it_ends(queued, sit):
    desk = sit(queued(1))
    pyramid = desk.user.get(f"/slides/{desk.slide()}/pyramid")
    expect(desk.viewer).to_have_attribute("data-sharp", "true")
    asked = []
    desk.page.on("request", lambda request: asked.append(request.url))
    desk.press("]", "t")
    expect(desk.scale).to_contain_text(re.compile("^40×.*15°"))
    expect(desk.viewer).to_have_attribute("data-sharp", "true")
    levels = {int(url.split("/")[-2]) for url in asked if TILES.search(url)}
    assert max(levels) == pyramid["max_level"]
    assert not levels & {max(levels) - 1}


def test_failed_tiles_are_marked_and_fetched_again(queued, sit):
    desk = sit(queued(1))
    desk.slide()
    desk.page.route(TILES, lambda route: route.abort())
    desk.press("r")
    warning = desk.page.get_by_text("The hatched part of the slide has not loaded")
    expect(warning).to_be_visible()
    expect(desk.viewer).to_have_attribute("data-sharp", "false")
    with desk.page.expect_response(TILES):
        desk.page.unroute(TILES)
    expect(warning).to_be_hidden()
    expect(desk.viewer).to_have_attribute("data-sharp", "true")


def test_a_slide_that_cannot_be_seen_cannot_be_graded(queued, sit):
    desk = sit(queued(2))
    first, second = desk.slide(), desk.wait_for_upcoming()
    desk.page.route(re.compile(f"{second}/tiles/"), lambda route: route.abort())
    desk.page.reload()
    assert desk.answer("b") == first
    expect(desk.page.locator(f"[data-slide='{first}']")).to_have_count(0)
    desk.press("3", "4", "Enter")
    expect(desk.page.get_by_role("button", name="Submit")).to_be_disabled()
    desk.press("d", "Enter")
    assert [row["outcome"] for row in desk.stored(2)] == ["graded", "deferred"]
