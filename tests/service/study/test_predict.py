import csv
import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image

from pathal.core.errors import PathalError
from pathal.core.settings import Settings
from pathal.study.cohort.folders import OUTSIDE
from pathal.study.predictions.seal import SEALED
from pathal_worker import predicting
from pathal_worker.tasks.workers import do_next_job
from tests.sources.imaging.synthetic_files import biopsy, write_pyramid
from tests.support.commands import on_sqlite_only, run_command
from tests.support.images import CLASSES, write_cohort, write_image, write_manifest


def answers_of_round(study):
    return {
        row["file"]: (row["prediction"], pytest.approx(row["confidence"], abs=1e-3))
        for row in study.admin.items("rounds/1/slides")
    }


def answers(slides):
    return {
        slide["file"]: (slide["model_label"], slide["model_confidence"])
        for slide in slides
        if not slide["problem"]
    }


def test_predictions_are_the_rounds_answers_even_after_the_encoder_has_changed(lab, folder, rows):
    write_pyramid(folder / "biopsy.tiff", biopsy((700, 400), [[(100, 200), (600, 200)]], 120))
    study = lab.project()
    study.import_rows(folder, [*rows, {"file": "biopsy.tiff", "mpp": 3}], labelled=45)
    study.run_round()
    labels, expected = study.admin.items("labels"), answers_of_round(study)
    assert len(expected) == 61
    assert answers(study.predict(folder=str(folder))) == expected

    study.admin.call("PUT", "encoding", {"encoder": "no-such-network", "patch_mpp": 4})
    study.wait_for_encoding()
    files = ["biopsy.tiff", "slide-007.png"]
    again = study.predict(folder=str(folder), files=files, round=1)
    assert answers(again) == {file: expected[file] for file in files}
    assert study.admin.items("labels") == labels
    assert [job["summary"]["graded"] for job in study.admin.items("predictions")] == [2, 61]
    assert study.admin.get("audit", action="predict.started")["total"] == 2


@on_sqlite_only
def test_a_downloaded_model_needs_no_project_and_no_stored_features(flagged, folder, tmp_path):
    study = flagged()
    model = tmp_path / "model.safetensors"
    model.write_bytes(study.admin.send("GET", "rounds/1/model").content)
    elsewhere = Settings(home=tmp_path / "elsewhere")
    files = [folder / f"slide-05{index}.png" for index in range(3)]
    result = run_command(elsewhere, "predict", *files, "--model", model)
    expected = answers_of_round(study)
    assert answers(result["slides"]) == {str(file): expected[file.name] for file in files}
    assert not (elsewhere.home / "pathal.db").exists()

    for arguments, cause in [
        ([folder], "either --project"),
        (["--model", model], "Give a folder"),
        ([folder, "--model", files[0]], "cannot be read as a model"),
        ([folder / "absent.svs", "--model", model], "No slide could be graded"),
        ([folder, "--model", model, "--features", model], "Leave the features out"),
    ]:
        with pytest.raises(PathalError, match=cause):
            run_command(elsewhere, "predict", *arguments)


@on_sqlite_only
def test_a_fine_tuned_model_gives_its_rounds_answers(lab, folder):
    study = lab.project(test_share=0)
    study.import_rows(folder, write_cohort(folder, 12), labelled=9)
    recipe = {"network": "test_resnet", "pretrained": False, "patch_size_px": 32, "epochs": 2}
    study.run_round(engine="finetune", recipe=recipe, strategy="entropy", o2u=False)
    assert answers(study.predict(folder=str(folder))) == answers_of_round(study)


def test_each_bad_slide_is_a_row_with_its_cause(flagged, folder, settings, tmp_path):
    study = flagged()
    new = folder / "new"
    write_image(new / "good.png", 2, seed=1000)
    write_image(tmp_path / "private.png", 2, seed=1001)
    (new / "link.png").symlink_to(tmp_path / "private.png")
    (new / "broken.svs").write_text("not a slide")
    write_pyramid(new / "blank.tiff", np.full((600, 600, 3), 255, np.uint8))
    files = ("good.png", "broken.svs", "blank.tiff", "absent.svs", "link.png")
    listed = [{"file": file, "patient": "007", "label": "?!", "split": "new"} for file in files]
    manifest = write_manifest(new / "list.csv", listed)

    *bad, good = study.predict(manifest=str(manifest))
    assert (good["patient"], good["model_label"]) == ("007", "high")
    assert [(row["file"], row["row"], row["model_label"]) for row in bad] == [
        (file, row, None) for row, file in enumerate(files[1:], 3)
    ]
    assert len({row["problem"] for row in bad}) == 4
    assert bad[-1]["problem"] == OUTSIDE
    [job] = study.admin.items("predictions")
    download = study.admin.send("GET", f"predictions/{job['id']}/slides", download="csv")
    last = list(csv.DictReader(io.StringIO(download.text)))[-1]
    assert {name: float(last[f"p_{name}"]) for name in CLASSES} == good["probabilities"]

    out = tmp_path / "grades.xlsx"
    result = run_command(settings, "predict", manifest, "--project", "study", "--out", out)
    assert (result["graded"], result["problems"], out.exists()) == (2, 3, True)

    (new / "good.png").rename(new / os.fsdecode(b"caf\xe9.png"))
    assert [label for label, _ in answers(study.predict(folder=str(new))).values()] == ["high"]


@on_sqlite_only
def test_a_prediction_is_refused_outside_the_allowed_folders_or_without_a_model(queued, folder):
    study = queued()
    inside, outside = str(folder), str(folder.parent)
    for request, status in [
        ({"folder": outside}, 403),
        ({"folder": inside, "manifest": "../list.csv"}, 403),
        ({"manifest": "list.csv"}, 403),
        ({"folder": inside, "features": outside}, 403),
        ({}, 422),
        ({"folder": inside}, 409),
    ]:
        assert study.admin.refusal("POST", "predictions", request)[0] == status
    assert study.admin.refusal("GET", "predictions/1/slides")[0] == 404


def test_sealed_slides_their_copies_and_their_patients_wait_for_the_score(lab, folder, rows):
    study = lab.project(test_share=0, sealed_share=0.1)
    study.import_rows(folder, rows, labelled=60)
    study.run_round()
    sealed = list(study.slides(split="sealed").values())
    new = folder / "new"
    write_image(new / "later.png", 0, seed=1000)
    write_image(new / "stranger.png", 0, seed=1001)
    shutil.copy(folder / sealed[0]["file"], new / "copy.png")
    Image.open(folder / sealed[1]["file"]).rotate(90).save(new / "turned.bmp")
    study.import_rows(folder, unsplit := write_cohort(folder, 1, first=60))
    listed = [
        *({"file": row["file"]} for row in rows + unsplit),
        *({"file": f"new/{file}"} for file in ("copy.png", "turned.bmp", "stranger.png")),
        {"file": "new/later.png", "patient": sealed[0]["patient"].lower()},
    ]
    manifest = str(write_manifest(folder / "all.csv", listed))

    withheld = [slide for slide in study.predict(manifest=manifest) if slide["problem"]]
    assert {slide["file"] for slide in withheld} == {
        slide["file"] for slide in sealed + unsplit
    } | {f"new/{file}" for file in ("copy.png", "turned.bmp", "later.png")}
    assert {(slide["problem"], slide["model_label"]) for slide in withheld} == {(SEALED, None)}
    assert not any(slide["probabilities"] for slide in withheld)

    study.admin.post("sealed-set/score", round=1)
    lab.work()
    assert len(answers(study.predict(manifest=manifest))) == 65


def test_a_model_of_imported_features_needs_features(lab, folder, rows, settings):
    def write_features(name, seed):
        noise = np.random.default_rng(seed).normal(0, 0.1, (60, 2))
        table = [
            {"file": row["file"], "f0": index % 3 + noise[index, 0], "f1": noise[index, 1]}
            for index, row in enumerate(rows)
        ]
        return write_manifest(folder / name, table)

    features = write_features("features.csv", 0)
    study = lab.project(sealed_share=0.1)
    study.import_rows(folder, rows, labelled=60, features=features.name)
    study.run_round()
    assert "own features" in study.admin.refusal("POST", "predictions", {"folder": str(folder)})[1]
    expected = answers_of_round(study)
    assert len(expected) == 54
    assert answers(study.predict(folder=str(folder), features=features.name)) == expected

    extracted_again = write_features("again.csv", 1)
    result = run_command(settings, "predict", "--project", "study", "--features", extracted_again)
    assert answers(result["slides"]).keys() == expected.keys()

    wider = write_manifest(folder / "wider.csv", [{"file": "a", "f0": 1, "f1": 2, "f2": 3}])
    job = study.admin.post("predictions", features=str(wider))
    assert "trained on 2 columns" in study.follow(f"predictions/{job['id']}")["error"]


def test_a_round_passes_a_long_prediction_which_then_goes_on(flagged, folder, monkeypatch):
    monkeypatch.setattr(predicting, "CHUNK_SLIDES", 25)
    study = flagged()
    path = f"predictions/{study.admin.post('predictions', folder=str(folder))['id']}"
    study.admin.post("rounds")
    assert study.admin.get(path)["summary"] is None
    assert study.admin.refusal("GET", f"{path}/slides")[0] == 409
    do_next_job(study.lab.database)
    assert study.admin.get("rounds/2")["state"] == "done"
    assert study.admin.get(path)["state"] == "done"
    slides = study.admin.items(f"{path}/slides")
    assert (len(slides), answers(slides)) == (60, answers_of_round(study))
