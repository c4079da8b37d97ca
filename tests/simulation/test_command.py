import json
import re

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from pathal.cli import app
from pathal.core.errors import PathalError
from pathal.core.round_settings import ABLATION

RECIPE = """{"network": "test_resnet", "pretrained": false, "patch_size_px": 32, "epochs": 25,
    "learning_rate": 0.01}"""


def run(*arguments):
    return CliRunner().invoke(app, ["simulate", *map(str, arguments)], catch_exceptions=False)


def test_stored_features_give_json_and_a_page_with_every_figure(files, tmp_path):
    manifest, table = files
    manifest.write_text(manifest.read_text().replace(",G", ",<b>$_$") + "\n<script>,x,p1")
    options = "--folds 2 --step 0.3 --until 0.6 --noise 0.15 --ablation --json"
    result = run(manifest, "--features", table, "--out", tmp_path / "out", *options.split())

    printed = json.loads(result.stdout)
    assert (printed["metric"], printed["slides"]) == ("qwk", 120)
    assert list(printed["strategies"]) == ["auto", "pathal", "random"]
    assert list(printed["ablation"]) == list(ABLATION)
    assert printed["ablation"]["PathAL"]["curve"] == printed["strategies"]["pathal"]["curve"]
    assert "ordered grades" in result.stderr
    page_path = printed.pop("report")
    assert json.loads((tmp_path / "out/results.json").read_text()) == printed

    page = (tmp_path / page_path).read_text()
    assert page.count("<svg") == 7
    assert "&lt;b&gt;$_$1</text>" in page
    assert "&lt;script&gt;" in page
    assert not re.search(r'<b>|<script|(src|href)="[^#]', page)


@pytest.mark.parametrize(
    "engine", [[], ["--engine", "finetune", "--recipe", RECIPE]], ids=["frozen", "finetune"]
)
def test_a_folder_of_images_is_encoded_and_learnt(tmp_path, engine):
    rng = np.random.default_rng(0)
    for name, colour in {"pink": (230, 150, 190), "purple": (120, 70, 160)}.items():
        (tmp_path / "images" / name).mkdir(parents=True)
        for number in range(16):
            pixels = rng.normal(colour, 20, (48, 48, 3)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / "images" / name / f"{number}.png")
    Image.fromarray(pixels).save(tmp_path / "images/purple/copy.jpg", quality=100)
    (tmp_path / "images/pink/broken.png").write_text("not an image")

    options = "--labels-from-folders --strategy margin --folds 2 --step 0.5 --json"
    printed = json.loads(run(tmp_path / "images", *options.split(), *engine).stdout)
    assert (printed["metric"], printed["slides"]) == ("accuracy", 33)
    assert printed["full_supervision"] > 0.9
    assert [problem["file"] for problem in printed["problems"]] == ["pink/broken.png"]
    assert re.search("may be optimistic.*2 images are copies", " ".join(printed["fold_notes"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "two different labels.*row 2, s0.svs: No such slide"),
        ("--strategy best", "best is not known.*margin"),
        ("--step 0", "--step"),
        ("--ordinal", "add --labels"),
        ("--recipe resnet18", "--engine finetune"),
        ('--engine finetune --recipe {"epochs":0}', "epochs"),
        ("--engine finetune --features f.csv", "replaces the images"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_remedy(files, options, message):
    with pytest.raises(PathalError, match=message):
        run(files[0], *options.split())
