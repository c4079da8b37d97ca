import csv
import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from pathal_worker.synthetic.pyramid import write_pyramid
from tests.browser.accessibility import assert_accessible

TILE_PX, COLUMNS, ROWS, MARGIN_PX = 150, 6, 5, 75
SIZE = np.array([COLUMNS, ROWS]) * TILE_PX + 2 * MARGIN_PX
READ, IN_THE_BROWSER = 30, 4


def write_mosaics(source, folder):
    """Colorectal tiles, none used twice. Every other slide has a focus of two among its 30.

    Returns, for each file, the middle of its focus's first tile.
    """
    rng, foci = np.random.default_rng(0), {}
    with (source / "manifest.csv").open() as file:
        rows = list(rng.permutation(list(csv.DictReader(file))))
    tumour = (row for row in rows if row["label"] == "tumor")
    benign = (row for row in rows if row["label"] in ("stroma", "mucosa", "lympho"))
    folder.mkdir()
    for number in range(READ + 2):
        name, slide = f"mosaic-{number:02}.tiff", Image.new("RGB", tuple(SIZE), (244, 243, 245))
        first = rng.integers(ROWS) * COLUMNS + rng.integers(COLUMNS - 1)
        foci[name] = None
        for place in range(COLUMNS * ROWS):
            corner = np.array(divmod(place, COLUMNS)[::-1]) * TILE_PX + MARGIN_PX
            in_focus = number % 2 == 0 and place in (first, first + 1)
            with Image.open(source / next(tumour if in_focus else benign)["file"]) as tile:
                slide.paste(tile, tuple(corner.tolist()))
            if in_focus and place == first:
                foci[name] = corner + TILE_PX / 2
        # At this scale a tile is as large as a patch.
        write_pyramid(folder / name, slide, mpp=512 / TILE_PX, description="Synthetic mosaic")
    return foci


def on_screen(desk, place):
    """While the whole slide is in view."""
    box = desk.viewer.bounding_box()
    corner, size = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
    return (corner + size / 2 + (place - SIZE / 2) * 0.96 * (size / SIZE).min()).tolist()


def tint(desk):
    """For each pixel of the screen, how much hiding the map changes it."""
    expect(desk.viewer).to_have_attribute("data-sharp", "true")
    shots = []
    for shown in (True, False):
        expect(desk.page.get_by_test_id("tint")).to_be_visible(visible=shown)
        png = desk.page.screenshot(style="[role=toolbar], aside, form { visibility: hidden }")
        shots.append(np.asarray(Image.open(io.BytesIO(png)), int))
        desk.press("h")
    return np.abs(shots[0] - shots[1]).max(axis=2)[:, : int(desk.viewer.bounding_box()["width"])]


def test_after_thirty_readings_with_clicks_an_unread_focus_lights_up(
    real_data, stack, new_study, sit
):
    foci = write_mosaics(real_data / "colorectal", stack.slides / "mosaics")
    study = new_study(labels="benign,tumour", ordinal=False, test_share=0, controls_per_flag=0)
    study.admin.call("PUT", "encoding", {"patch_mpp": 4, "patch_size_px": 128})
    study.import_folder(stack.slides / "mosaics")
    files = {slide_id: slide["file"] for slide_id, slide in study.slides().items()}
    *read, positive, negative = foci
    study.admin.post("queue", slides=read[:IN_THE_BROWSER])

    desk = sit(study)
    invitation = desk.page.get_by_text("click on the clearest place that shows tumour")
    for _ in range(IN_THE_BROWSER):
        slide_id = desk.slide()
        focus = foci[files[slide_id]]
        desk.press("1" if focus is None else "2")
        expect(invitation).to_have_count(0 if focus is None else 1)
        if focus is not None:
            desk.page.mouse.click(*on_screen(desk, focus))
            expect(invitation).to_have_count(0)
        expect(desk.page.get_by_test_id("tint")).to_have_count(0)
        desk.press("Enter")
        expect(desk.page.locator(f"[data-slide='{slide_id}']")).to_have_count(0)
    for reading in desk.stored(IN_THE_BROWSER):
        focus = foci[files[reading["slide_id"]]]
        points = [mark["points"][0] for mark in reading["marks"]]
        assert points == ([] if focus is None else [pytest.approx(focus, abs=5)])
    desk.page.close()
    study.admin.post("queue", slides=read[IN_THE_BROWSER:])
    while slide := desk.user.next():
        if (focus := foci[files[slide["slide_id"]]]) is None:
            desk.user.answer(slide, "benign")
        else:
            desk.user.answer(slide, "tumour", marks=[{"points": [focus.tolist()]}])
    study.run_round(informative=0, confident=0, noisy=0)

    # A slide reaches a reviewer with no label when its reader asks for a second opinion.
    for file in (positive, negative):
        study.admin.post("queue", slides=[file])
        desk.user.answer(desk.user.next(), outcome="second_opinion")
    desk = sit(study, "review", "reviewer-1", "reviewer")
    for _ in range(2):
        slide_id = desk.slide()
        focus = foci[files[slide_id]]
        expect(desk.page.get_by_label("Legend")).to_have_count(0)
        desk.answer("1")
        expect(desk.page.get_by_label("Legend")).to_contain_text("tumour")
        assert_accessible(desk.page)
        change = tint(desk)
        if focus is None:
            assert change.max() < 30
        else:
            corners = focus - TILE_PX / 2, focus + np.array([1.5, 0.5]) * TILE_PX
            (left, top), (right, bottom) = (map(int, on_screen(desk, each)) for each in corners)
            assert change[top:bottom, left:right].max() == change.max()
            assert (change[top:bottom, left:right] > 60).mean() > 0.25
            assert (change > 60).mean() < 0.12
            desk.press("n")
            expect(desk.page.get_by_label("Suspicious place")).to_contain_text("Place 1 of")
            desk.press("i")
            desk.page.reload()
            expect(desk.page.get_by_test_id("wrong")).to_be_visible()
            desk.press("n")
            assert_accessible(desk.page)
        desk.answer("g")
        expect(desk.page.locator(f"[data-slide='{slide_id}']")).to_have_count(0)
    desk.stored(2, "reviews")
    [denied] = study.admin.get(f"/slides/{study.by_file()[positive]['id']}")["marks"]
    assert denied["wrong"]
    assert denied["points"][0] == pytest.approx(foci[positive] + [TILE_PX / 2, 0], abs=TILE_PX)


def test_each_pattern_is_asked_for_and_a_double_click_leaves_no_point(queued, sit):
    desk = sit(queued(1))
    desk.slide()
    points, mouse = desk.page.get_by_test_id("point"), desk.page.mouse
    box = desk.viewer.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    desk.press("4", "3")
    desk.expect_text("shows pattern 4")
    mouse.click(x - 200, y)
    desk.expect_text("shows pattern 3")
    mouse.move(x + 100, y)
    desk.press("p")
    expect(points).to_have_count(2)
    assert_accessible(desk.page)
    desk.page.get_by_label("Class of point 2").select_option("pattern 5")
    desk.drag((x, y), (x + 50, y))
    mouse.dblclick(x, y)
    expect(points).to_have_count(2)
    desk.press("Enter")
    assert [mark["label"] for mark in desk.stored(1)[0]["marks"]] == ["pattern 4", "pattern 5"]
