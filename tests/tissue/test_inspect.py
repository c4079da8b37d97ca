import json

import typer
from PIL import Image
from typer.testing import CliRunner

from pathal.cli.inspect import inspect
from tests.sources.imaging.synthetic_files import (
    biopsy,
    save,
    tissue,
    write_dicom_series,
    write_pyramid,
)

CORE = biopsy((1200, 400), [[(100, 200), (1100, 200)]], 100)


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_it_reports_a_slide_and_draws_its_patches(tmp_path):
    path = write_pyramid(tmp_path / "a.tif", CORE, mpp=None)
    assert "Unusable: The file gives no plausible microns" in run(path).stdout
    result = json.loads(run(path, "--mpp", 4, "--json", "--picture", tmp_path / "a.png").stdout)
    assert (result["width"], result["height"], result["mpp"]) == (1200, 400, 4)
    assert (result["patches"], result["usable"]) == (8, True)
    assert Image.open(tmp_path / "a.png").format == "PNG"


def test_a_dicom_series_can_be_named_by_its_folder(tmp_path):
    write_dicom_series(tmp_path, CORE, ["0.dcm", "1.dcm"])
    assert "Whole slide, 1200 × 400 pixels, 4 µm a pixel" in run(tmp_path).stdout


def test_the_picture_never_replaces_the_image(tmp_path):
    path = save(tmp_path / "a.png", tissue(50, 50))
    assert "names the slide itself" in str(run(path, "--picture", path).exception)


def test_an_unreadable_file_is_named_with_its_cause(tmp_path):
    result = run(tmp_path / "gone.svs")
    assert result.exit_code != 0
    assert "gone.svs: The file is missing" in str(result.exception)
