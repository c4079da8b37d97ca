"""The commands as real processes, with no database server or broker."""

import csv
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from tests.support.images import write_cohort, write_manifest
from tests.support.lab import Caller, Study
from tests.support.servers import children, free_port, is_running, wait_until
from tests.support.stack import Stack, environment, run_pathal


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """A project imported by commands alone, in a path with a space. No server runs yet."""
    stack = Stack(tmp_path_factory.mktemp("a lab"))
    stack.rows = write_cohort(stack.slides, 30)
    (stack.slides / "broken.png").write_bytes(b"not an image")
    listed = [*stack.rows[:18], *({**row, "label": ""} for row in stack.rows[18:])]
    manifest = write_manifest(stack.slides / "cohort.csv", [*listed, {"file": "broken.png"}])
    stack.cli("project", "create", "study", "--labels", "low,middle,high", "--ordinal")
    stack.imported = stack.cli("import", "study", stack.slides, "--manifest", manifest, "--json")
    return stack


def test_import_reports_the_bad_file_and_goes_on(stack):
    report = json.loads(stack.imported.stdout)
    assert [report[name] for name in ("slides", "patients", "labels")] == [30, 10, 18]
    assert [problem["file"] for problem in report["problems"]] == ["broken.png"]
    assert "broken.png" in stack.imported.stderr


def test_a_round_and_an_export_need_no_server(stack, tmp_path):
    round_ = json.loads(stack.cli("round", "study", "--informative", "2", "--json").stdout)
    assert (round_["state"], round_["metrics"]["informative"]) == ("done", 2)
    stack.cli("export", "study", "--out", tmp_path / "labels.csv")
    with (tmp_path / "labels.csv").open() as file:
        exported = [
            (r["file"], r["patient"], r["label"], r["source"]) for r in csv.DictReader(file)
        ]
    assert exported == [(r["file"], r["patient"], r["label"], "imported") for r in stack.rows[:18]]


def test_serve_keeps_a_worker_alive_and_ctrl_c_leaves_no_process(stack):
    link = stack.cli("user", "add", "lead", "--project", "study", "--role", "admin").stdout
    token = stack.cli("token", "lead").stdout
    assert token == f"{token.strip()}\n"
    with stack.server as server:
        stack.wait_for_server()
        chosen = {"token": link.strip().split("#")[1], "password": "long enough now"}
        assert stack.http.post("/api/v1/password", json=chosen).is_success
        assert Caller(stack.http, "lead", token.strip(), "study").get("slides")["total"] == 31
        assert "/assets/docs-" in stack.http.get("/api/v1/docs").text

        [first_worker] = children(server.popen.pid)
        os.kill(first_worker, signal.SIGKILL)
        assert Study(stack, "study").run_round()["has_model"]
        [worker] = children(server.popen.pid)
        if sys.platform == "linux":
            assert "libtorch" not in Path(f"/proc/{server.popen.pid}/maps").read_text()

        server.popen.send_signal(signal.SIGINT)
        server.popen.wait(60)
        wait_until(lambda: not is_running(worker), "the worker to stop")
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import", "absent", "."], "no project called 'absent'"),
        (["import", "study", "no-such-folder"], "not a folder"),
        (["project", "create", "STUDY", "--labels", "a,b"], "already a project"),
        (["project", "create", "new", "--labels", "a,b", "--test-share", "2"], "test_share"),
        (["round", "study", "--informative", "1.5"], "fraction below 1"),
        (["export", "study", "--out", "labels.pdf"], ".csv, .xlsx or .json"),
        (["token", "nobody"], "no user called 'nobody'"),
    ],
)
def test_a_command_that_cannot_do_its_job_names_the_cause(stack, arguments, cause):
    done = stack.cli(*arguments, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_doctor_passes_a_sound_installation_and_pairs_a_fault_with_its_fix(stack):
    assert json.loads(stack.cli("doctor", "--json").stdout)["ok"]
    no_redis = stack.env | {"PATHAL_BROKER_URL": f"redis://127.0.0.1:{free_port()}/0"}
    done = run_pathal(no_redis, "doctor", "--only", "broker", "--json", check=False)
    [finding] = json.loads(done.stdout)["checks"]
    assert (done.returncode, "Start Redis" in finding["fix"]) == (1, True)


def test_backup_restore_and_erase(stack, tmp_path):
    stack.cli("backup", tmp_path / "study.zip")
    elsewhere = environment(home=tmp_path / "home")
    run_pathal(elsewhere, "restore", tmp_path / "study.zip")
    run_pathal(elsewhere, "erase", "study", "mrn-0000", "--yes")
    exported = run_pathal(elsewhere, "export", "study", "--out", tmp_path / "a.csv", "--json")
    assert json.loads(exported.stdout)["rows"] == 15


def test_help_loads_nothing_heavy():
    loaded = run_pathal(environment() | {"PYTHONPROFILEIMPORTTIME": "1"}, "--help").stderr
    assert not [
        name for name in ("torch", "sqlalchemy", "fastapi", "numpy") if f" {name}" in loaded
    ]
