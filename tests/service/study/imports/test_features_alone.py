import h5py
import numpy as np
import pytest

from pathal.cli.checks import examine
from tests.support.images import CLASSES, write_cohort, write_manifest


@pytest.fixture
def table(folder):
    """Thirty slides whose images lie elsewhere. The class shows in a tiny feature alone."""
    (folder / "images").mkdir()
    (folder / "bare").mkdir()
    rng, rows = np.random.default_rng(0), []
    for n, row in enumerate(write_cohort(folder / "images", 30)):
        signal = CLASSES.index(row["label"]) + rng.normal(0, 0.05)
        rows.append(
            {"slide_id": row["file"].rpartition(".")[0], "patient": f"P{n}"}
            | {"label": row["label"] if n < 24 else ""}
            | {"Nuclear area": 1e-9 * signal, "Cell density": 20_000 - signal}
        )
    write_manifest(folder / "bare/table.csv", rows)
    return rows


def test_a_project_learns_from_features_alone_and_is_read_once_it_has_images(lab, folder, table):
    study = lab.project(test_share=0.3)
    report = study.import_folder(folder / "bare", features="table.csv")
    assert (report["slides"], report["without_image"], report["problems"]) == (30, 30, [])
    assert "Took 2 columns as features: Cell density, Nuclear area." in report["notes"]
    assert study.admin.get("columns") == []
    assert [each.fix for each in examine(lab.database.settings, ["slides"])] == [None]
    assert study.import_folder(folder / "bare", features="table.csv")["new"] == 0

    done = study.run_round(informative=2, noisy=0)
    assert done["metrics"]["test"]["score"]["value"] == 1
    assert "no image (2)" in done["note"]
    assert all(slide["model_label"] for slide in study.slides().values())
    reader, waiting = study.member("reader"), study.admin.items("queue")
    assert reader.next() is None
    study.run_round(informative=0, noisy=0)

    write_manifest(
        folder / "new.csv",
        [{"file": "x", "Cell density": 19_998, "age": 3.5, "Nuclear area": 2e-9}],
    )
    [predicted] = study.predict(folder=str(folder), features="new.csv", manifest="new.csv")
    assert predicted["model_label"] == CLASSES[2]

    ids = study.slides().keys()
    report = study.import_folder(folder / "images", relink=True)
    assert (report["relinked"], study.slides(has_image=True, state="ready").keys()) == (30, ids)
    given = reader.next()["slide_id"]
    assert given in [entry["slide_id"] for entry in waiting]
    assert reader.get(f"/slides/{given}/pyramid")["width"]
    report = study.import_folder(folder / "bare", features="table.csv")
    assert (report["new"], report["without_image"], report["changes"]) == (0, 0, [])


def test_an_erased_patient_comes_back_neither_as_features_nor_as_an_image(lab, folder, table):
    study = lab.project()
    study.import_folder(folder / "bare", features="table.csv")
    study.erase("P0")
    for place, request in (("bare", {"features": "table.csv"}), ("images", {})):
        report = study.import_folder(folder / place, **request)
        assert (report["new"], len(study.slides())) == (0, 29)
        assert table[0]["slide_id"] not in str(report)
    assert len(study.slides(has_image=True)) == 29


def test_coordinates_outside_their_slide_are_reported(lab, folder):
    study, names = lab.project(), [row["file"] for row in write_cohort(folder, 2)]
    for name, step in zip(names, (8, 4096), strict=True):
        with h5py.File(folder / f"{name.rpartition('/')[2]}.h5", "w") as file:
            file["features"] = np.full((2, 4), step)
            file["coords"] = [[0, 0], [0, step]]
    study.import_folder(folder, features=".")
    [(name, slide)] = study.by_file(has_findings=True).items()
    assert name == names[1]
    assert "1 of its 2 patches lie outside" in slide["findings"][0]["message"]
