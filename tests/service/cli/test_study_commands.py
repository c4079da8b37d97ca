"""What an admin does between rounds, done from the command line."""

import json
from importlib.metadata import version

import pytest
from pydantic import ValidationError

from pathal.core.errors import PathalError
from tests.support.commands import on_sqlite_only, run_command, run_plain_command
from tests.support.stack import environment, run_pathal


def test_options_people_and_any_other_call(lab, settings):
    study = lab.project(readings_per_slide=3)
    changes = "double-read-share=0.5", "allow_self_review=true", "instructions=a=b"
    options = run_command(settings, "project", "options", "study", *changes)
    assert options.items() <= study.admin.get("settings")["options"].items()
    keys = "readings_per_slide", "double_read_share", "allow_self_review", "instructions"
    assert [options[key] for key in keys] == [3, 0.5, True, "a=b"]
    for wrong in ("test_share=2", "misspelt=1", "test_share"):
        with pytest.raises((PathalError, ValidationError)):
            run_command(settings, "project", "options", "study", wrong)

    study.member("reader")
    assert "reader: pathologist in study" in run_plain_command(settings, "user", "list")
    call = "api", "PATCH", "projects/study/options", '{"test_share": 0.3}', "--as"
    with pytest.raises(PathalError, match="needs the admin role"):
        run_plain_command(settings, *call, "reader")
    assert json.loads(run_plain_command(settings, *call, "admin"))["options"]["test_share"] == 0.3
    assert study.admin.items("audit", action="project.changed")[0]["user"] == "admin"
    assert len(study.admin.items("/tokens")) == 1
    run_plain_command(settings, "user", "leave", "reader", "study")
    assert [each["name"] for each in study.admin.items("members")] == ["admin"]


def test_readers_and_checks(lab, settings, folder, rows):
    def pathal(command, *more):
        return run_plain_command(settings, *command.split(), "study", *more)

    study = lab.project(test_share=0, sealed_share=0.15)
    study.import_rows(folder, rows, labelled=40)
    assert "It is unusable" in pathal("slide", rows[1]["file"], "--override", "exclude")
    assert "It is ready" in pathal("slide", rows[1]["file"], "--override", "none")
    study.run_round(informative=2, noisy=0)
    first, second, third = map(study.member, ("first", "second", "third"))
    study.grade_queue(first)
    assert "Round 1 took" in pathal("rounds")
    assert "first. Answers:" in pathal("readers list")
    assert "Readings set aside" in pathal("readers set-aside", "first")
    assert run_command(settings, "readers", "list", "study")["overturned"][0]["set_aside"] > 0
    pathal("readers set-aside", "first", "--undo")
    assert "Queued: 1." in pathal("readers queue", rows[0]["file"], "--reader", "third")
    assert first.next() is None

    with pytest.raises(PathalError, match="--slides goes with --start"):
        pathal("spot-check", "--slides", 3)
    assert "Sampled: 3" in pathal("spot-check", "--start", "--slides", 3)
    assert "easy: 0 of 4" in pathal("reader-study", "--start", "--slides-per-group", 4)
    for reader in (third, second, first):
        study.grade_queue(reader)
    assert "Errors: 0 of 3 (95% interval" in pathal("spot-check")
    assert "Between readers: kappa 1.00" in pathal("reader-study")

    assert "Not scored" in pathal("sealed-set")
    scored = run_command(settings, "sealed-set", "study", "--score", 1)
    assert scored["result"]["score"] == study.admin.get("sealed-set")["result"]["score"] is not None
    with pytest.raises(PathalError, match="scored once"):
        pathal("sealed-set", "--score", 1)


@on_sqlite_only
def test_a_prediction_does_not_overwrite_its_manifest(settings, tmp_path):
    manifest = tmp_path / "cohort.csv"
    with pytest.raises(PathalError, match="would overwrite"):
        run_plain_command(settings, "predict", manifest, "--project", "study", "--out", manifest)


@on_sqlite_only
def test_status_waits_for_no_library_that_only_the_server_or_an_upgrade_needs(lab, settings):
    lab.project()
    env = environment(home=settings.home) | {"PYTHONPROFILEIMPORTTIME": "1"}
    loaded = run_pathal(env, "status").stderr
    heavy = "fastapi", "alembic", "scipy.special", "torch"
    assert not [name for name in heavy if f" {name}\n" in loaded]


@on_sqlite_only
def test_it_says_its_release(settings):
    assert run_plain_command(settings, "--version") == f"pathal {version('pathal')}\n"
