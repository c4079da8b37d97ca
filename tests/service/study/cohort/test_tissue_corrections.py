"""The contact sheet, and the corrections that admins paint."""

from io import BytesIO
from uuid import UUID

import h5py
import numpy as np
import pytest
from PIL import Image, ImageDraw
from sqlalchemy import func, select

from pathal.study.models.slides import Slide, TissueCorrection
from pathal_worker.tasks import encode_job, round_job
from tests.sources.imaging.synthetic_files import biopsy, write_pyramid
from tests.support.commands import on_sqlite_only
from tests.support.images import write_cohort, write_image

SIZE = (1000, 600)
# Two pieces of tissue, one above the other.
PIECES = [[(150, 130), (400, 130)], [(150, 470), (400, 470)]]
OVER_THE_LOWER = {"adds": False, "points_level0": [[0, 470], [900, 470]], "width_level0": 300}
ON_GLASS = {"adds": True, "points_level0": [[800, 130]], "width_level0": 150}


def write_slide(path, seed=0, *, inked=False):
    image = Image.fromarray(biopsy(SIZE, PIECES, 120, glass=(244, 244, 244), seed=seed))
    if inked:
        ImageDraw.Draw(image).line([(280, 0), (280, 600)], (20, 90, 40), 90)
    return write_pyramid(path, np.asarray(image))


@pytest.fixture
def study(lab, folder):
    write_slide(folder / "a.tif")
    study = lab.project(test_share=0)
    study.import_folder(folder)
    return study


def only_slide(study):
    [row] = study.admin.items("tissue", search="a.tif")
    return row


def paint(study, *strokes, **more):
    path = f"/slides/{only_slide(study)['id']}/correction"
    return study.admin.call("PUT", path, {"strokes": strokes, **more})


def places(study):
    """Where the slide has patches, once it is encoded."""
    study.wait_for_encoding()
    with study.lab.database.transaction() as session:
        patches = session.get_one(Slide, UUID(only_slide(study)["id"])).patches
    centres = [(x + side / 2, y + side / 2) for x, y, side in patches]
    return {"glass" if x > 650 else "upper" if y < 300 else "lower" for x, y in centres}


@on_sqlite_only
def test_the_sheet_shows_the_most_doubtful_first_and_what_was_left_out(study, folder):
    write_slide(folder / "z-inked.tif", seed=1, inked=True)
    write_image(folder / "0-plain.png", 0, seed=0)
    study.import_folder(folder)
    inked, clean, plain = study.admin.items("tissue")
    assert [row["file"] for row in (inked, clean, plain)] == ["z-inked.tif", "a.tif", "0-plain.png"]
    assert inked["left_out"]["ink"] > 0.1
    assert inked["tissue_share"] + sum(inked["left_out"].values()) == pytest.approx(1, abs=0.01)
    assert (plain["doubt"], plain["picture_version"]) == (None, None)
    small = study.admin.send("GET", f"/slides/{inked['id']}/picture", size=300)
    assert Image.open(BytesIO(small.content)).size == (300, 180)
    assert "z-inked.tif" in study.admin.send("GET", "tissue", download="csv").text


def test_a_correction_moves_the_patches_until_it_is_cleared(study):
    before = only_slide(study)
    assert places(study) == {"upper", "lower"}
    paint(study, OVER_THE_LOWER, ON_GLASS)
    assert only_slide(study)["stale"]
    assert study.admin.refusal("POST", "rounds", {})[0] == 409
    assert places(study) == {"upper", "glass"}
    [corrected] = study.admin.items("tissue", corrected=True)
    assert corrected["picture_version"] != before["picture_version"]
    [event] = study.admin.items("audit", search="slide.corrected")
    assert (event["user"], event["detail"]) == ("admin", {"adding": 1, "leaving_out": 1})

    paint(study)
    assert places(study) == {"upper", "lower"}
    assert only_slide(study) == before


@on_sqlite_only
def test_a_second_tab_cannot_overwrite_a_correction_and_a_repeat_changes_nothing(study):
    path = f"/slides/{only_slide(study)['id']}/correction"
    opened = study.admin.get(path)["version"]
    saved = paint(study, ON_GLASS, version=opened)
    assert paint(study, ON_GLASS, version=opened) == saved
    assert len(study.admin.items("audit", search="slide.corrected")) == 1
    late = {"strokes": [OVER_THE_LOWER], "version": opened}
    assert study.admin.refusal("PUT", path, late)[0] == 409
    assert study.admin.get(path) == saved


@on_sqlite_only
def test_a_correction_that_is_saved_while_the_last_is_encoded_is_not_lost(study, monkeypatch):
    process_slides = encode_job.process_slides

    def overtaken(*arguments):
        paint(study, OVER_THE_LOWER)
        return process_slides(*arguments)

    monkeypatch.setattr(encode_job, "process_slides", overtaken)
    paint(study, ON_GLASS)
    assert places(study) == {"upper"}


@on_sqlite_only
def test_a_correction_belongs_to_the_image_that_it_was_painted_on(study, folder):
    path, first = f"/slides/{only_slide(study)['id']}", (folder / "a.tif").read_bytes()
    painted = paint(study, OVER_THE_LOWER)
    study.admin.call("PATCH", path, {"override": "use"})
    assert places(study) == {"upper"}

    write_slide(folder / "a.tif", seed=5)
    study.import_folder(folder)
    assert places(study) == {"upper", "lower"}
    assert not only_slide(study)["corrected"]
    assert study.admin.get(f"{path}/correction")["strokes"] == []
    assert study.admin.refusal("PUT", f"{path}/correction", painted)[0] == 409

    (folder / "a.tif").write_bytes(first)
    study.import_folder(folder)
    assert places(study) == {"upper"}


@on_sqlite_only
def test_rounds_and_predictions_read_the_corrected_slide(study, folder, monkeypatch):
    study.import_rows(folder, write_cohort(folder, 24), labelled=24)

    def attended_rows(number):
        assert study.follow(f"rounds/{number}")["state"] == "done"
        attention = study.admin.get(f"/slides/{only_slide(study)['id']}")["model"]["attention"]
        return {patch["y_level0"] + patch["size_level0"] / 2 > 300 for patch in attention}

    waiting = study.admin.post("rounds")["number"]
    paint(study, OVER_THE_LOWER)
    assert attended_rows(waiting) == {False}

    run_round = round_job.run_round

    def cleared_meanwhile(*arguments, **options):
        paint(study)
        return run_round(*arguments, **options)

    monkeypatch.setattr(round_job, "run_round", cleared_meanwhile)
    assert attended_rows(study.admin.post("rounds")["number"]) == {False}
    assert places(study) == {"upper", "lower"}

    everything = OVER_THE_LOWER | {"width_level0": 1000}
    paint(study, everything)
    (folder / "new").mkdir()
    (folder / "new/copy.tif").write_bytes((folder / "a.tif").read_bytes())
    [row] = study.predict(folder=str(folder / "new"))
    assert row["problem"] == only_slide(study)["problem"] is not None


def test_a_correction_goes_with_its_slide(study, database):
    paint(study, ON_GLASS)
    study.wait_for_encoding()
    study.admin.call("DELETE", f"/slides/{only_slide(study)['id']}")
    with database.transaction() as session:
        assert session.scalar(select(func.count()).select_from(TissueCorrection)) == 0


@on_sqlite_only
def test_what_cannot_be_painted_is_refused_with_its_cause(study, folder):
    def refusal(*strokes, search="a.tif"):
        [row] = study.admin.items("tissue", search=search)
        return study.admin.refusal("PUT", f"/slides/{row['id']}/correction", {"strokes": strokes})[
            1
        ]

    assert "500" in refusal(*[ON_GLASS] * 501)
    assert "50,000 points" in refusal(*[ON_GLASS | {"points_level0": [[1, 1]] * 5000}] * 11)
    assert "far outside" in refusal(ON_GLASS | {"points_level0": [[9000, 0]]})
    assert "far outside" in refusal(ON_GLASS | {"width_level0": 9000})
    assert "three points" in refusal(ON_GLASS | {"width_level0": 0})

    write_image(folder / "plain.png", 0, seed=0)
    (folder / "empty.svs").touch()
    study.import_folder(folder)
    assert "plain image" in refusal(ON_GLASS, search="plain")
    assert "empty" in refusal(ON_GLASS, search="empty")


@on_sqlite_only
def test_a_project_with_its_own_features_has_nothing_to_correct(lab, folder):
    write_slide(folder / "a.tif")
    (folder / "features").mkdir()
    with h5py.File(folder / "features/a.h5", "w") as file:
        file["features"] = np.ones((3, 8), np.float32)
    study = lab.project()
    study.import_folder(folder, features="features")
    row = only_slide(study)
    assert (row["doubt"], row["picture_version"], row["width"]) == (None, None, SIZE[0])
    refused = study.admin.refusal("PUT", f"/slides/{row['id']}/correction", {"strokes": [ON_GLASS]})
    assert "own features" in refused[1]
