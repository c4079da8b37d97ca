"""Lost features are made again, or the slide says how to bring them back."""

import pytest

from pathal.cli.checks import examine
from pathal.core.errors import PathalError
from pathal_worker.tasks.workers import do_next_job
from tests.support.commands import on_sqlite_only, run_plain_command
from tests.support.images import write_cohort, write_features


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


def damage(features_folder):
    lost, cut, *_ = features_folder.rglob("*.safetensors")
    lost.unlink()
    cut.write_bytes(cut.read_bytes()[:-10])


def doctors_remedy(settings):
    [finding] = examine(settings, ["features"])
    return finding.fix


def test_a_round_an_import_and_encoding_each_make_them_again(
    lab, folder, features_folder, settings
):
    study = lab.project(test_share=0)
    study.import_rows(folder, write_cohort(folder, 12), labelled=12)
    damage(features_folder)
    assert study.run_round()["metrics"]["training_slides"] == 12
    for mend in (
        lambda: study.import_folder(folder),
        lambda: run_plain_command(settings, "project", "encode", "study"),
    ):
        damage(features_folder)
        assert "project encode" in doctors_remedy(settings)
        mend()
        assert (doctors_remedy(settings), len(study.slides(state="ready"))) == (None, 12)


@on_sqlite_only
def test_a_labs_own_features_are_asked_for_and_the_round_goes_on(lab, folder, features_folder):
    study, rows = lab.project(test_share=0), write_cohort(folder, 15)
    request = {"labelled": 15, "features": write_features(folder / "features.csv", rows).name}
    study.import_rows(folder, rows, **request)
    damage(features_folder)
    assert study.run_round()["metrics"]["training_slides"] == 13
    assert ["Import them" in s["problem"] for s in study.slides(state="unusable").values()] == [
        True
    ] * 2
    study.import_rows(folder, rows, **request)
    assert study.run_round()["metrics"]["training_slides"] == 15


@on_sqlite_only
def test_slides_that_were_away_when_the_encoder_changed_are_encoded_once_back(
    lab, folder, settings
):
    study = lab.project()
    study.import_rows(folder / "share", write_cohort(folder / "share", 3))
    (folder / "share").rename(folder / "away")
    with pytest.raises(PathalError, match="No slide can be used"):
        run_plain_command(settings, "project", "encode", "study", "--patch-mpp", 1)
    (folder / "away").rename(folder / "share")
    assert doctors_remedy(settings)
    assert "3 of 3 slides" in run_plain_command(settings, "project", "encode", "study")


def test_a_changed_slide_and_a_round_take_up_no_encoding_that_was_stopped(
    lab, folder, features_folder
):
    study = lab.project(test_share=0)
    study.import_rows(folder, write_cohort(folder, 12), labelled=12)
    write_cohort(folder, 3, first=12)
    study.admin.post("imports", folder=str(folder))
    do_next_job(lab.database)
    study.admin.post("encoding/cancel")
    study.admin.call("PATCH", f"/slides/{next(iter(study.slides(state='ready')))}", {"mpp": 1})
    study.wait_for_encoding()
    damage(features_folder)
    assert study.run_round()["metrics"]["training_slides"] == 12
    assert study.admin.get("overview")["waiting_for_encoding"] == 3
