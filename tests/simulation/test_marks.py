import json

import h5py
import numpy as np
import pytest
from typer.testing import CliRunner

from pathal.cli import app
from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal.core.positions import Position
from pathal.sources.manifests.marks import read_marks
from pathal_worker.simulation.replay import Fold

ASAP = """<?xml version="1.0"?><ASAP_Annotations><Annotations>
<Annotation Name="a" Type="Polygon" PartOfGroup="_0"><Coordinates>
<Coordinate Order="0" X="{x},5" Y="10"/><Coordinate Order="1" X="{x}" Y="90"/>
<Coordinate Order="2" X="{right}" Y="50"/>
</Coordinates></Annotation></Annotations></ASAP_Annotations>"""


def point(x, name="Tumor", **properties):
    geometry = {"type": "Point", "coordinates": [x, 50]}
    properties |= {"classification": {"name": name}}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.fixture
def simulate(tmp_path):
    """120 slides, of which every other has one faint patch of tumour, and a mark on it."""
    rng, rows = np.random.default_rng(0), ["file,label"]
    for name in ("features", "marks"):
        (tmp_path / name).mkdir()
    for row in range(120):
        features, focus = rng.normal(size=(40, 24)), int(rng.integers(40))
        features[focus, :6] += 1.9 * (row % 2)
        with h5py.File(tmp_path / f"features/s{row}.h5", "w") as file:
            file["features"], file["coords"] = features, [(100 * at, 0) for at in range(40)]
        rows.append(f"s{row}.svs,{('normal', 'metastasis')[row % 2]}")
        if row % 4 == 1:
            (tmp_path / f"marks/s{row}.geojson").write_text(json.dumps([point(100 * focus + 50)]))
        elif row % 4 == 3:
            outline = ASAP.format(x=100 * focus + 10, right=100 * focus + 90)
            (tmp_path / f"marks/s{row}.xml").write_text(outline)
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    command = ["simulate", tmp_path / "manifest.csv", "--features", tmp_path / "features", "--json"]
    command += ["--strategy", "auto", "--folds", "2", "--step", "20", "--until", "20"]

    def run(*more):
        done = CliRunner().invoke(app, [*map(str, [*command, *more])], catch_exceptions=False)
        return json.loads(done.stdout), done.stderr

    return run


def test_marks_save_readings_and_those_that_cannot_be_used_are_named(simulate, tmp_path):
    marks = tmp_path / "marks"
    (marks / "s1.geojson").write_text("{")
    (marks / "s5.geojson").write_text(json.dumps(point(10**6)))
    (marks / "s0.geojson").write_text(json.dumps({"features": [point(50, "Stroma")]}))
    (marks / "other.xml").write_text(ASAP)
    plain, _ = simulate()
    marked, said = simulate("--marks", marks)
    scores = [each["strategies"]["auto"]["mean_score"] for each in (plain, marked)]
    assert scores[1] > scores[0] + 0.1
    assert [problem["file"] for problem in marked["problems"]] == ["s1", "s5"]
    assert all(part in said for part in ("58 slides have marks", "of the slides: 1", "'Stroma'"))


def test_a_folder_without_marks_is_refused(simulate, tmp_path):
    with pytest.raises(PathalError, match="not a folder with"):
        simulate("--marks", tmp_path / "features")


def test_marks_come_only_with_a_reading_that_is_right():
    truth, marks = np.ones(4, int), dict.fromkeys(range(4), np.ones((1, 3), bool))
    answers, rows = np.array([1, 0, 1, 1]), np.arange(4)
    fold = Fold(LabelScheme.from_text("a,b"), truth, answers, rows, rows[3:], None, "", {}, marks)
    positions = {0: Position(1), 1: Position(0), 2: Position()}
    assert list(fold.state(positions).marks) == [0]


def test_a_programs_tiles_are_not_marks(tmp_path):
    path = tmp_path / "slide.geojson"
    path.write_text(json.dumps([point(1, objectType="tile"), point(2, objectType="annotation")]))
    assert [(mark.geometry.x, mark.name) for mark in read_marks(path)] == [(2, "Tumor")]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".geojson", "[" * 10_000),
        (".geojson", "[3]"),
        (".geojson", '{"geometry": {"type": "Polygon", "coordinates": [[[0, 0], [1, NaN]]]}}'),
        (".geojson", '{"geometry": {"type": "Point", "coordinates": [0, 1e999]}}'),
        (".xml", "<Annotations/>"),
        (".xml", ASAP),
        (".xml", ASAP[:100]),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_refused_by_name(tmp_path, suffix, content):
    (tmp_path / f"slide{suffix}").write_text(content)
    with pytest.raises(PathalError, match=f"slide{suffix} cannot be read"):
        read_marks(tmp_path / f"slide{suffix}")
