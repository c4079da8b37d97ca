"""What admins are told of the tissue that their project sees."""

import pytest
from sqlalchemy import select, update

from pathal.study.models.slides import Slide
from tests.sources.imaging.synthetic_files import biopsy, write_pyramid
from tests.support.images import CLASSES


@pytest.fixture
def study(lab, folder):
    write_pyramid(folder / "a.tif", biopsy((900, 300), [[(70, 150), (830, 150)]], 110))
    study = lab.project(test_share=0)
    study.import_folder(folder)
    return study


def save_encoding(study, **changes):
    study.admin.call("PUT", "encoding", study.admin.get("settings")["encoding"] | changes)
    study.wait_for_encoding()


def test_a_new_project_sees_all_tissue_and_one_that_keeps_less_is_told_so(study):
    everything = {"tissue_share": pytest.approx(1, abs=0.03), "max_patches": None, "outdated": 0}
    assert study.admin.get("coverage") == everything
    save_encoding(study, max_patches=2)
    third = {"tissue_share": pytest.approx(1 / 3, abs=0.03), "max_patches": 2, "outdated": 0}
    assert study.admin.get("coverage") == third


def test_patches_of_the_last_release_stay_until_an_admin_has_them_chosen_again(study, folder):
    with study.lab.database.transaction() as session:
        session.execute(update(Slide).values(doubt=None, tissue_mm2=None, tissue_share=0.5))
    study.import_folder(folder)
    assert study.admin.get("coverage") == {"tissue_share": 0.5, "max_patches": None, "outdated": 1}
    save_encoding(study)
    coverage = study.admin.get("coverage")
    assert (coverage["tissue_share"] > 0.95, coverage["outdated"]) == (True, 0)


def test_finetuning_takes_the_bluest_patches_of_a_project_that_keeps_them_all(study, folder):
    for seed in (1, 2, 3, 4):
        core = biopsy(
            (900, 300), [[(70, 100 + 30 * seed), (400 + 100 * seed, 150)]], 110, seed=seed
        )
        write_pyramid(folder / f"{seed}.tif", core)
    files = ("a.tif", "1.tif", "2.tif", "3.tif", "4.tif")
    rows = [{"file": file, "label": CLASSES[row % 2]} for row, file in enumerate(files)]
    study.import_rows(folder, rows, labelled=5)
    recipe = {"network": "test_resnet", "pretrained": False, "patch_size_px": 32, "epochs": 1}
    study.run_round(engine="finetune", recipe=recipe | {"max_patches": 2}, o2u=False)
    with study.lab.database.transaction() as session:
        slide_id, patches = session.execute(
            select(Slide.id, Slide.patches).filter_by(file="a.tif")
        ).one()
    attention = study.admin.get(f"/slides/{slide_id}")["model"]["attention"]
    assert len(patches) > 2
    assert {(each["x_level0"], each["y_level0"]) for each in attention} == {
        (x, y) for x, y, _ in patches[:2]
    }
