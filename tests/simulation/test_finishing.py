import json

import pytest
from typer.testing import CliRunner

from pathal.cli import app
from pathal.core.errors import PathalError


def run(files, options):
    arguments = ["simulate", str(files[0]), "--features", str(files[1]), *options.split()]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_a_goal_is_played_to_its_end_and_the_same_seed_plays_it_alike(files, tmp_path):
    options = f"--max-error 0.1 --error far --seeds 2 --json --out {tmp_path}/out"
    printed = json.loads(run(files, options))
    found = printed["finish"]
    assert found["readings"] == sum(each["readings"] for each in found["runs"]) / 2 / 120 < 0.75
    assert found["violations"] == 0
    assert all(each["error"] <= each["bound"] <= 0.1 for each in found["runs"])
    assert len({each["samples"][0]["seed"] for each in found["runs"]}) == 2
    assert "0 of 2 runs had more errors" in (tmp_path / "out/report.html").read_text()
    assert json.loads(run(files, options)) == printed


def test_a_noisy_reader_is_the_reference_and_a_hopeless_goal_is_called_so(files):
    printed = run(files, "--max-error 0.01 --noise 0.3")
    assert "took 99.2% of the 120 slides" in printed
    assert "After 32 readings, the first run called it out of reach" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [("--max-error 0.02 --folds 3", "leave out"), ("--error far", "Add --max-error")],
)
def test_options_that_do_not_go_together_are_refused(files, options, message):
    with pytest.raises(PathalError, match=message):
        run(files, options)
