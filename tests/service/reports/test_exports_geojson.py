import io
import json
from zipfile import ZipFile

import numpy as np
import pytest
import shapely

from pathal.core.errors import NotFoundError
from tests.sources.imaging.synthetic_files import biopsy, write_pyramid
from tests.support.commands import on_sqlite_only, run_command
from tests.support.images import write_image

TRIANGLE = [[1, 2], [30.5, 2], [16, 30]]


def of_type(collection, object_type):
    assert collection["type"] == "FeatureCollection"
    features = collection["features"]
    return [each for each in features if each["properties"]["objectType"] == object_type]


def test_tiles_lie_on_the_patches_and_carry_the_rounds_attention(lab, folder, rows):
    pixels = biopsy((900, 400), [[(100, 200), (890, 200)]], 120)
    write_pyramid(folder / "biopsy.tiff", pixels)
    study = lab.project(test_share=0)
    study.import_rows(folder, [*rows, {"file": "biopsy.tiff"}], labelled=30)
    study.run_round()
    [slide_id] = study.slides(search="biopsy")
    attention = study.admin.get(f"/slides/{slide_id}")["model"]["attention"]
    tiles = of_type(study.admin.get(f"/slides/{slide_id}/geojson"), "tile")
    assert len(tiles) == len(attention) > 1
    for tile, patch in zip(tiles, attention, strict=True):
        [ring] = tile["geometry"]["coordinates"]
        x, y, size = patch["x_level0"], patch["y_level0"], patch["size_level0"]
        assert ring[0] == ring[-1] == [max(x, 0), max(y, 0)]
        assert ring[2] == [min(x + size, 900), min(y + size, 400)]
        measured = tile["properties"]["measurements"]
        assert measured["Attention"] == pytest.approx(patch["weight"], abs=1e-7)
    archive = ZipFile(io.BytesIO(study.admin.send("GET", "geojson").content))
    assert len(archive.namelist()) == 61
    assert json.loads(archive.read("biopsy.tiff.geojson"))["features"] == tiles


def test_only_standing_regions_are_exported_with_their_readers_grade(queued, settings, tmp_path):
    study = queued()
    reader = study.member("reader-1")
    assignment = reader.next()
    first = reader.answer(assignment, "low", regions=[{"points": [[0, 0], [5, 5], [0, 5]]}])
    regions = [{"points": TRIANGLE, "note": "cribriform"}]
    reader.answer(assignment, "high", regions=regions, supersedes=first["id"])
    file = study.slide(assignment)["file"]

    run_command(settings, "geojson", "study", "--slide", file, "--out", tmp_path / "a.geojson")
    collection = json.loads((tmp_path / "a.geojson").read_text())
    [region] = of_type(collection, "annotation")
    assert region["geometry"] == {"type": "Polygon", "coordinates": [[*TRIANGLE, TRIANGLE[0]]]}
    properties = region["properties"]
    assert (properties["classification"]["name"], properties["name"]) == (
        "high",
        "reader-1: cribriform",
    )
    run_command(settings, "geojson", "study", "--out", tmp_path / "all.zip")
    assert ZipFile(tmp_path / "all.zip").namelist() == [f"{file}.geojson"]
    assert study.admin.get("audit", action="export")["total"] == 2
    assert reader.refusal("GET", f"/slides/{assignment['slide_id']}/geojson")[0] == 403
    with pytest.raises(NotFoundError):
        run_command(settings, "geojson", "study", "--slide", "x", "--out", tmp_path / "a.geojson")


@on_sqlite_only
def test_the_archive_unpacks_inside_its_folder_with_a_file_for_each_slide(lab, folder):
    for seed, file in enumerate(("a.png", "batch/a.png", "batch/A.png")):
        write_image(folder / file, 0, seed)
    study = lab.project(test_share=0)
    study.import_rows(folder / "batch", [{"file": file} for file in ("../a.png", "a.png", "A.png")])
    study.run_round(informative=3)
    reader = study.member("reader-1")
    while assignment := reader.next():
        reader.answer(assignment, "low", regions=[{"points": TRIANGLE}])
    names = ZipFile(io.BytesIO(study.admin.send("GET", "geojson").content)).namelist()
    assert len({name.casefold() for name in names}) == 3
    assert not [name for name in names if "/" in name]


def lassos(rng):
    """Loops that overshoot their start, scribbles, and shapes that enclose little or nothing."""
    for _ in range(120):
        angles = np.linspace(0, rng.uniform(2, 2.3) * np.pi, 60)
        radii = rng.uniform(50, 3000) * (1 + rng.normal(0, 0.01, 60).cumsum())
        yield (90_000 + radii * [np.cos(angles), np.sin(angles)]).T.round()
    for size in np.geomspace(0.01, 1e5, 70):
        yield 90_000 + rng.uniform(0, size, (12, 2))
    yield np.array([[0, 0], [5, 5], [9, 9]])
    yield np.array([[7, 7]] * 3)
    yield np.array([[0, 0], [1e300, 1e300], [1e300, 0], [0, 1e300]])


@on_sqlite_only
def test_every_region_is_valid_as_qupath_stores_it_and_keeps_what_was_enclosed(queued):
    study = queued(count=1)
    reader = study.member("reader-1")
    assignment = reader.next()
    drawn = list(lassos(np.random.default_rng(0)))
    reader.answer(assignment, "low", regions=[{"points": each.tolist()} for each in drawn])
    exported = study.admin.get(f"/slides/{assignment['slide_id']}/geojson")["features"]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in exported]
    assert len(shapes) == len(drawn)
    for shape in shapes:
        in_qupath = shapely.transform(shape, lambda xy: xy.round(2).astype("f4").astype("f8"))
        assert in_qupath.is_valid
        assert not in_qupath.is_empty
    loops = [shapely.Polygon(points) for points in drawn[:120]]
    assert sum(not loop.is_valid for loop in loops) > 30
    for loop, shape in zip(loops, shapes, strict=False):
        assert shape.contains(shapely.Point(90_000, 90_000))
        assert shape.area == pytest.approx(loop.convex_hull.area, rel=0.1)
