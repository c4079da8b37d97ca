import csv
import io

import numpy as np
import pytest
import shapely
from safetensors.numpy import load_file

from tests.support.commands import on_sqlite_only, run_plain_command

SCORES = {
    "benign": [],
    "3+3": [1] * 4,
    "3+4": [1] * 6 + [2] * 2,
    "4+3": [1] * 2 + [2] * 6,
    "4+4": [2] * 4,
}


def biopsy(number):
    score, kinds = list(SCORES.items())[number % len(SCORES)]
    row = {"label": score, "split": "test" if number >= 30 else "train"}
    share = 100 * kinds.count(2) / max(len(kinds), 1)
    return row | {"tumour_length_mm": len(kinds) / 4, "percent_pattern_4": share}, kinds


def download(caller, path):
    return list(csv.DictReader(io.StringIO(caller.send("GET", path, download="csv").text)))


@pytest.mark.on_both_databases
def test_one_map_gives_the_screen_the_table_the_outlines_and_a_prediction(cores, folder, settings):
    study = cores("isup", map(biopsy, range(40)))
    assert study.admin.get("areas") is None
    study.run_round()
    slides = study.by_file()
    benign, mixed = (study.admin.get(f"/slides/{slides[f'core-{n}.png']['id']}") for n in (30, 32))
    assert max(max(own["probabilities"]) for own in benign["model"]["map"]) < 0.2
    found = np.array([own["probabilities"] for own in mixed["model"]["map"]])
    patterns = np.where(found.sum(axis=0) > 0.5, 3 + found.argmax(axis=0), 0).reshape(2, 20)
    assert patterns[:, :8].all()
    assert (patterns[:, 6:8] == 4).all()

    # Whatever else the model has lit up, every figure must follow from this map.
    expected = {
        "model_share_pattern 3": (patterns == 3).mean(),
        "model_mm2_pattern 4": (patterns == 4).sum() * 0.25**2,
        "model_tumour_length_mm": patterns.any(axis=0).sum() * 0.25,
        "model_percent_pattern_4": 100 * (patterns == 4).sum() / (patterns > 0).sum(),
    }
    job = study.admin.post(
        "predictions", folder=str(folder), manifest="study.csv", features="features"
    )
    study.follow(f"predictions/{job['id']}")
    # A prediction from features reads no image, and calls a slide what its features are called.
    for path, file in (("slides", "core-32.png"), (f"predictions/{job['id']}/slides", "core-32")):
        [row] = [row for row in download(study.admin, path) if row["file"] == file]
        assert {name: float(row[name]) for name in expected} == pytest.approx(expected, rel=0.02)
    longest = study.admin.items("slides", sort="-model_tumour_length_mm")
    assert longest[0]["model_tumour_length_mm"] >= 2 > longest[-1]["model_tumour_length_mm"] == 0

    features = study.admin.get(f"/slides/{mixed['id']}/geojson")["features"]
    assert {
        each["properties"]["classification"]["name"]: shapely.geometry.shape(each["geometry"]).area
        for each in features
        if each["properties"]["objectType"] == "detection"
    } == {f"Model: pattern {own}": 100 * (patterns == own).sum() for own in {*patterns.flat} - {0}}

    agreement = {
        (each["figure"], each["split"]): each for each in study.admin.get("areas")["agreement"]
    }
    length, pattern_4 = (
        agreement["tumour_length_mm", "test"],
        agreement["percent_pattern_4", "test"],
    )
    assert (length["slides"], pattern_4["slides"], pattern_4["unmeasured"]) == (10, 8, 2)
    assert length["closeness"]["concordance"] > 0.8
    assert "Tumour length (mm), test set" in study.admin.send("GET", "report").text

    [evidence] = settings.rounds_folder.rglob("evidence.safetensors")
    study.erase("MRN-0")
    assert np.flatnonzero(~load_file(evidence)["map"].any(axis=1)).tolist() == list(range(40))


@on_sqlite_only
def test_a_map_from_before_a_merge_adds_its_classes_up(cores, settings):
    kinds = {"benign": [], "ductal": [1] * 4, "lobular": [2] * 2}
    study = cores(",".join(kinds), [({"label": name}, own) for name, own in kinds.items()] * 8)
    study.run_round()
    before = study.by_file()["core-02.png"]
    share = pytest.approx(before["model_share_ductal"] + before["model_share_lobular"])
    assert before["model_share_lobular"] >= 0.1
    run_plain_command(settings, "classes", "merge", "study", "lobular", "ductal")
    row = study.by_file()["core-02.png"]
    assert (row["model_share_ductal"], "model_share_lobular" in row) == (share, False)
    model = study.admin.get(f"/slides/{row['id']}")["model"]
    [ductal] = model["map"]
    assert (ductal["name"], np.greater(ductal["probabilities"], 0.5).mean()) == ("ductal", share)
    assert [own["share"] for own in model["areas"]["classes"][1:]] == [share]
