"""Slides that release 0.1 read wrongly are read again, and what was placed on them stays put.

Three slides of that release's backup are given files, and the facts that it stored for such files.
"""

import json
import zipfile
from functools import partial
from pathlib import Path
from uuid import UUID

import pytest
import tifffile

from pathal.platform.backup import restore
from pathal.sources.imaging.formats import content_hash, file_signature
from pathal.study.models.slides import Slide
from tests.sources.imaging.odd_files import jpeg, write_tiff
from tests.sources.imaging.synthetic_files import biopsy
from tests.support.commands import on_sqlite_only
from tests.support.lab import Study

RELEASE = Path(__file__).parents[2] / "releases" / "format-0001.zip"
PIXELS = biopsy((768, 512), [[(300, 380), (700, 380)]], 150)
SLANTED = biopsy((768, 512), [[(100, 100), (600, 400)]], 150, seed=1)
UPRIGHT = biopsy((768, 512), [[(200, 100), (200, 400)]], 250, seed=2)
REGION = [[10, 20], [110, 20], [110, 90]]


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


def write_sparse(path):
    tiles = [b""] * 4 + [jpeg(PIXELS[256:, left : left + 256]) for left in (256, 512)]
    options = {"tile": (256, 256), "compression": "jpeg", "resolution": (2500, 2500)}
    tifffile.imwrite(path, iter(tiles), shape=PIXELS.shape, dtype="u1", resolutionunit=3, **options)
    return path


@pytest.fixture
def upgraded(tmp_path, folder, database, open_lab):
    """The study, and the three slides' ids."""
    write = partial(write_tiff, encode=jpeg)
    whole = {"width": 768, "height": 512}
    files = {
        "sparse": (
            write_sparse(folder / "sparse.tif"),
            {"width": 512, "height": 256, "origin": [256, 256]},
        ),
        "salmon": (write(folder / "salmon.tif", SLANTED, tag="rgb"), whole),
        "right": (write(folder / "right.tif", UPRIGHT, tag="ycbcr"), whole),
    }
    with zipfile.ZipFile(RELEASE) as old, zipfile.ZipFile(tmp_path / "old.zip", "w") as new:
        tables = {
            name: [json.loads(line) for line in old.open(name)]
            for name in ("tables/slides.jsonl", "tables/readings.jsonl")
        }
        slides, readings = tables.values()
        labelled = [slide for slide in slides if slide["label_source"] == "imported"]
        ids = {}
        for (name, (path, facts)), slide in zip(files.items(), labelled, strict=False):
            identity = {"signature": file_signature(path), "content_hash": content_hash(path)}
            slide |= {"path": str(path), "mpp": 4.0, **facts, **identity}
            ids[name] = str(UUID(slide["id"]))
            for reading in readings:
                if reading["slide_id"] == slide["id"]:
                    reading["regions"] = [{"points": REGION, "note": None}]
        for name in old.namelist():
            rows = "".join(f"{json.dumps(row)}\n" for row in tables.get(name, ()))
            new.writestr(name, rows or old.read(name))
    restore(database, tmp_path / "old.zip", lambda *_: None)
    return Study(open_lab(database), "study"), ids


def feature_keys(database, ids):
    with database.transaction() as session:
        return {name: session.get_one(Slide, UUID(ids[name])).feature_key for name in ids}


def test_shapes_on_a_sparse_tiff_stay_on_their_tissue(upgraded):
    study, ids = upgraded

    def corners(name):
        features = study.admin.get(f"/slides/{ids[name]}/geojson")["features"]
        shapes = {each["properties"]["objectType"]: each["geometry"] for each in features}
        return [min(shapes[kind]["coordinates"][0]) for kind in ("tile", "annotation")]

    assert corners("right") == [[0, 0], [10, 20]]
    assert corners("sparse") == [[256, 256], [266, 276]]
    [patch] = study.admin.get(f"/slides/{ids['sparse']}")["model"]["attention"]
    assert (patch["x_level0"], patch["y_level0"]) == (256, 256)

    assert study.admin.get(f"/slides/{ids['sparse']}/pyramid")["width"] == 768
    study.wait_for_encoding()
    assert study.admin.get(f"/slides/{ids['sparse']}")["has_picture"]
    assert corners("sparse") == [[256, 256], [266, 276]]


@on_sqlite_only
@pytest.mark.parametrize("noticed_by", ["round", "viewer"])
def test_only_the_misread_slides_are_encoded_again(upgraded, database, noticed_by):
    study, ids = upgraded
    before = feature_keys(database, ids)
    if noticed_by == "round":
        study.run_round()
    else:
        for slide_id in ids.values():
            study.admin.get(f"/slides/{slide_id}/pyramid")
    study.wait_for_encoding()
    after = feature_keys(database, ids)
    assert {name for name in ids if before[name] != after[name]} == {"salmon", "sparse"}
    assert study.admin.get(f"/slides/{ids['salmon']}")["state"] == "ready"
