"""What a command started ends with it, and never runs after a later command."""

import signal
import subprocess
import sys
from datetime import timedelta

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from pathal.cli import app
from pathal.platform.columns import now
from pathal.platform.models.jobs import Job
from pathal_worker.tasks import registry
from tests.support.commands import on_sqlite_only, run_command
from tests.support.images import write_cohort, write_manifest
from tests.support.stack import environment

# The command as a process of its own, which gets a signal in the middle of its first job.
SIGNALLED = """
import os, sys
from pathal.cli import main
from pathal_worker.tasks import import_job

number = int(sys.argv.pop())
import_job.run = lambda attempt: os.kill(os.getpid(), number)
main()
"""


@pytest.fixture
def interrupt(settings, monkeypatch):
    """Run a command, and press Ctrl-C when it is at a job of the given kind."""

    def run(kind, *arguments):
        def pressed(attempt):
            raise KeyboardInterrupt

        body = registry._body
        env = {"PATHAL_HOME": str(settings.home), "PATHAL_DATABASE_URL": settings.database_url}
        with monkeypatch.context() as patch:
            patch.setattr(registry, "_body", lambda each: pressed if each == kind else body(each))
            done = CliRunner().invoke(app, list(map(str, arguments)), env=env)
        assert done.exit_code == 130, done.output
        return done.stderr

    return run


@pytest.fixture
def manifests(folder):
    rows = write_cohort(folder, 6)
    wrong = write_manifest(folder / "wrong.csv", [row | {"label": "high"} for row in rows])
    return wrong, write_manifest(folder / "right.csv", rows), [row["label"] for row in rows]


def states(study):
    return [(job["kind"], job["state"]) for job in reversed(study.admin.items("jobs"))]


def labels(study):
    return [slide["label"] for slide in study.slides().values()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=str)
@on_sqlite_only
def test_the_import_of_a_command_that_was_stopped_never_runs(lab, folder, manifests, number):
    study, settings = lab.project(), lab.database.settings
    arguments = ["import", "study", folder, "--manifest", manifests[0], int(number)]
    stopped = subprocess.run(
        [sys.executable, "-c", SIGNALLED, *map(str, arguments)],
        env=environment(home=settings.home),
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert stopped.returncode in (130, -signal.SIGKILL), stopped.stderr
    with lab.database.transaction() as session:
        session.execute(update(Job).values(heartbeat_at=now() - timedelta(hours=1)))
    assert run_command(settings, "status", "study")["jobs"] == []
    lab.work()
    assert (states(study), labels(study)) == ([("import", "cancelled")], [])


def test_an_import_never_runs_after_a_later_one_of_its_folder(lab, settings, folder, manifests):
    study, (wrong, right, truth) = lab.project(), manifests
    job = study.admin.post("imports", folder=str(folder), manifest=wrong.name)
    run_command(settings, "import", "study", folder, "--manifest", right)
    lab.work()
    assert "later import" in study.admin.get(f"jobs/{job['id']}")["error"]
    assert "later import" in study.admin.refusal("POST", f"jobs/{job['id']}/retry")[1]
    assert labels(study) == truth


@on_sqlite_only
def test_a_dry_run_and_another_folder_overtake_no_import(lab, settings, folder):
    study = lab.project()
    write_cohort(folder / "first", 3)
    write_cohort(folder / "second", 3, first=3)
    study.admin.post("imports", folder=str(folder / "first"))
    run_command(settings, "import", "study", folder / "first", "--dry-run")
    run_command(settings, "import", "study", folder / "second")
    lab.work()
    assert len(study.slides(state="ready")) == 6


def test_ctrl_c_cancels_the_commands_encoding_and_nobody_elses(lab, folder, interrupt):
    study = lab.project()
    write_cohort(folder / "theirs", 3)
    write_cohort(folder / "mine", 3, first=3)
    theirs = study.admin.post("imports", folder=str(folder / "theirs"))
    registry.do_job(lab.database, theirs["id"])
    assert "Cancelled" in interrupt("encode", "import", "study", folder / "mine")
    assert [state for kind, state in states(study) if kind == "encode"] == ["queued", "cancelled"]


@on_sqlite_only
def test_ctrl_c_leaves_no_round_prediction_or_encoding_behind(flagged, settings, folder, interrupt):
    study = flagged()
    interrupt("round", "round", "study")
    interrupt("predict", "predict", folder, "--project", "study")
    assert run_command(settings, "round", "study")["state"] == "done"
    interrupt("encode", "project", "encode", "study", "--max-patches", "3")
    assert [kind for kind, state in states(study) if state != "done"] == [
        "round",
        "predict",
        "encode",
    ]
    assert {state for _, state in states(study)} == {"done", "cancelled"}


@on_sqlite_only
def test_an_erasure_outlives_ctrl_c_and_cancel(queued, settings, interrupt):
    study = queued()
    assert "cannot be cancelled" in interrupt("erase", "erase", "study", "MRN-0000", "--yes")
    assert run_command(settings, "cancel", "study")["cancelled"] == []
    study.lab.work()
    assert states(study)[-1] == ("erase", "done")


def test_cancel_stops_one_projects_jobs(queued, settings, folder):
    study = queued()
    other = study.lab.project("other")
    other.admin.post("imports", folder=str(folder))
    run_command(settings, "round", "study", "--no-wait")
    [job] = run_command(settings, "status", "study")["jobs"]
    cancelled = run_command(settings, "cancel", "study")["cancelled"]
    assert cancelled == [{"id": job["id"], "kind": "round"}]
    assert states(other) == [("import", "queued")]
    assert run_command(settings, "round", "study")["number"] == 3


def test_status_gives_the_counts_and_the_next_step(lab, settings, folder):
    def step():
        return run_command(settings, "status", "study")["next_step"]

    assert run_command(settings, "status")["projects"] == []
    study = lab.project(test_share=0)
    assert "pathal import study" in step()
    study.admin.post("imports", folder=str(folder))
    assert "pathal serve" in step()
    study.import_rows(folder, write_cohort(folder, 6))
    assert "pathal goal study" in step()
    study.run_round(informative=6)
    assert "6 slides" in step()
    study.grade_queue(study.member("reader-1"))
    [status] = run_command(settings, "status")["projects"]
    assert status.items() >= {"name": "study", "rounds": 1, **study.admin.get("overview")}.items()
    assert "pathal export study" in status["next_step"]
