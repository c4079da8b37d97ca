import json

import pytest
from sqlalchemy import func, select

from pathal.study.models.marks import Mark
from tests.support.commands import on_sqlite_only, run_plain_command

CLASSES = "benign,ductal,lobular"
SQUARE = [[0, 0], [20, 0], [20, 10], [0, 10]]
ASAP = """<ASAP_Annotations><Annotations><Annotation Type="Dot" PartOfGroup="_0"><Coordinates>
<Coordinate X="35,5" Y="5"/></Coordinates></Annotation></Annotations></ASAP_Annotations>"""


def at(patch, **more):
    return {"points": [[10 * patch + 5, 5]], **more}


def lease(study, reader, file):
    study.admin.post("queue", slides=[file])
    return reader.next()


def standing(study, file):
    marks = study.admin.get(f"/slides/{study.by_file()[file]['id']}")["marks"]
    return [(mark["source"], mark["label"], mark["points"][0]) for mark in marks]


def write_marks(path, *features):
    path.parent.mkdir(exist_ok=True)
    listed = [
        {"geometry": {"type": kind, "coordinates": corners}, "properties": {"classification": name}}
        for kind, corners, name in features
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": listed}))


@pytest.fixture
def study(cores):
    """Too few labels to train on, which keeps its rounds quick. The last slide is held out."""
    sides = ["train", "train", "train", "test"]
    return cores(CLASSES, [({"label": "ductal", "split": s}, [1]) for s in sides], labelled=0)


@pytest.mark.on_both_databases
def test_marks_are_corrected_with_their_reading_and_no_other_reader_sees_them(study):
    reader, other = study.member("reader-1"), study.member("reader-2")
    assignment = lease(study, reader, "core-00.png")
    drawn = {"marks": [at(1)], "regions": [{"points": SQUARE, "note": "fold"}]}
    first = reader.answer(assignment, "ductal", **drawn)
    assert reader.answer(assignment, "ductal", **drawn) == first
    assert first["regions"] == drawn["regions"]
    assert standing(study, "core-00.png") == [
        ("reading", "ductal", [15, 5]),
        ("reading", None, [0, 0]),
    ]

    path = f"/assignments/{assignment['id']}/reading"
    assert reader.refusal("POST", path, {"label": "ductal", "marks": [at(2)]})[0] == 409
    change = {"label": "lobular", "supersedes": first["id"]}
    for mark, cause in {
        "Its classes are benign, ductal, lobular": at(1, label="stroma"),
        "no question 'site'": at(1, question="site"),
        "three or more corners": {"points": SQUARE[:2]},
    }.items():
        assert mark in reader.refusal("POST", path, change | {"marks": [cause]})[1]
    second = reader.post(path, **change, marks=first["marks"][:1])
    assert standing(study, "core-00.png") == [("reading", "lobular", [15, 5])]
    assert [row["marks"] for row in reader.items("readings")] == [second["marks"], first["marks"]]

    assert "points" not in json.dumps([lease(study, other, "core-00.png"), other.items("readings")])
    assert other.refusal("GET", f"/slides/{assignment['slide_id']}")[0] == 403
    reader.answer(assignment, outcome="withdrawn", supersedes=second["id"], marks=[at(1)])
    assert standing(study, "core-00.png") == []


@pytest.mark.on_both_databases
def test_no_mark_trains_that_is_held_out_or_overruled(study, marks_trained_on):
    reader, other = study.member("reader-1"), study.member("reader-2")
    reviewer = study.member("reviewer-1", "reviewer")
    for file in ("core-00.png", "core-01.png", "core-03.png"):
        reader.answer(lease(study, reader, file), "ductal", marks=[at(1)])
    other.answer(lease(study, other, "core-01.png"), "lobular", marks=[at(2)])
    assert marks_trained_on(study) == {"core-00.png": {(1, 1)}}

    review = reviewer.next("review")
    reviewer.answer(review, "lobular")
    shown = reviewer.get(f"/assignments/{review['id']}/evidence")["marks"]
    assert [(mark["by"], mark["label"]) for mark in shown] == [
        ("reader-1", "ductal"),
        ("reader-2", "lobular"),
    ]
    ruling = {"label": "lobular", "marks": [at(7, wrong=True)]}
    verdict = reviewer.rule(review, "correct", **ruling)
    assert reviewer.rule(review, "correct", **ruling) == verdict
    assert marks_trained_on(study)["core-01.png"] == {(2, 2), (7, 0)}
    reviewer.rule(review, "correct", label="ductal", supersedes=verdict["id"])
    assert marks_trained_on(study)["core-01.png"] == {(1, 1)}


@on_sqlite_only
def test_marks_follow_their_class_and_train_only_their_own_question(study, marks_trained_on):
    study.admin.post("questions", key="necrosis", title="Necrosis", kind="flag")
    reader = study.member("reader-1")
    marks = [at(1), at(4, question="necrosis")]
    reader.answer(
        lease(study, reader, "core-00.png"), "lobular", fields={"necrosis": True}, marks=marks
    )
    assert [each["invited"] for each in reader.get("pointing")] == [True, False]
    assert marks_trained_on(study, question="necrosis") == {"core-00.png": {(4, 1)}}
    assert marks_trained_on(study) == {"core-00.png": {(1, 2)}}

    run_plain_command(study.lab.database.settings, "classes", "merge", "study", "lobular", "ductal")
    run_plain_command(
        study.lab.database.settings, "classes", "rename", "study", "ductal", "carcinoma"
    )
    assert [label for _, label, _ in standing(study, "core-00.png")] == ["carcinoma", "yes"]
    assert marks_trained_on(study) == {"core-00.png": {(1, 1)}}


@pytest.mark.on_both_databases
def test_imported_marks_are_replaced_undone_and_erased(study, folder, marks_trained_on):
    def count():
        with study.lab.database.transaction() as session:
            return session.scalar(select(func.count()).select_from(Mark))

    rows = [{"file": f"core-0{number}.png", "label": "ductal"} for number in range(4)]

    def run(**more):
        return study.import_rows(folder, rows, labelled=4, marks="marks", **more)

    ring, hole = [[0, 0], [30, 0], [30, 20], [0, 20]], [[11, 1], [19, 1], [19, 19], [11, 19]]
    outline = ("Polygon", [ring, hole], "Ductal")
    write_marks(folder / "marks/core-00.geojson", outline, ("Point", [95, 5], "Stroma"))
    write_marks(folder / "marks/core-03.png.geojson", outline)
    write_marks(folder / "marks/another.geojson", outline)
    (folder / "marks/core-01.xml").write_text(ASAP)
    (folder / "marks/core-02.geojson").write_text("{")
    assert run(dry_run=True)["marked"] == 3
    assert count() == 0
    report = run()
    [problem] = report["problems"]
    assert (report["slides"], problem["file"]) == (4, "core-02.png")
    assert "cannot be read as GeoJSON" in problem["message"]
    assert "fit none of the slides: 1" in str(report["notes"])
    assert "left out: 'Stroma'" in str(report["notes"])
    assert marks_trained_on(study) == {
        "core-00.png": {(0, 1), (2, 1), (20, 1), (22, 1)},
        "core-01.png": {(3, 1), (3, 2)},
    }
    run()
    assert count() == 3

    write_marks(folder / "marks/core-00.geojson", ("MultiPoint", [[5, 5], [9e4, 5]], "benign"))
    write_marks(folder / "marks/core-03.png.geojson")
    run()
    assert [label for _, label, _ in standing(study, "core-00.png")] == ["benign", "benign"]
    assert standing(study, "core-03.png") == []
    run_plain_command(study.lab.database.settings, "undo-import", "study")
    assert standing(study, "core-00.png") == [("import", "ductal", [0, 0])]

    for name in ("core-00.png.geojson", "core-01.xml"):
        study.upload(name, b"{}")
    study.erase("MRN-0")
    assert count() == 2
    uploads = study.lab.database.settings.uploads_folder
    assert [path.name for path in uploads.rglob("core*")] == ["core-01.xml"]
    outside = {"folder": str(folder), "marks": str(folder.parent)}
    assert study.admin.refusal("POST", "imports", outside)[0] == 403
