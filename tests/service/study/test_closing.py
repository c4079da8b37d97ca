"""Archiving a project, bringing it back, and deleting it."""

import pytest
from sqlalchemy import func, select

from pathal.core.errors import ArchivedError, ConflictError
from pathal.platform.columns import Base
from pathal.platform.jobs.attempt import run_job
from pathal_worker.tasks.registry import dispatch
from tests.service.api.test_access import API, ROUTES, fill
from tests.support.commands import run_command
from tests.support.images import write_cohort

PROJECT = "/projects/study"


@pytest.fixture
def features_folder(tmp_path):
    """Not the one that other tests share, since files are deleted from it."""
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def test_an_archived_project_is_frozen_and_comes_back_as_it_was(queued, lab, settings):
    study = queued(6)
    reader, admin = study.member("reader"), study.admin
    admin.call("PUT", "goal", {"max_error": 0.1})
    admin.post("imports", folder=str(settings.import_folders[0]))
    reader.answer(reader.next(), "low")
    held = reader.next()
    slide, before = held["slide_id"], admin.items("labels")

    for _ in range(2):
        assert admin.call("PUT", "archive")["archived_at"]
    assert {job["state"] for job in admin.items("jobs")} == {"done", "cancelled"}
    assert reader.get("/me")["projects"] == []
    assert admin.get("/me")["projects"][0]["archived"]
    answer = f"/assignments/{held['id']}/reading", {"label": "high"}
    assert reader.refusal("POST", *answer)[0] == 423
    assert reader.refusal("GET", f"/slides/{slide}/thumbnail")[0] == 423
    for _, method, path in ROUTES:
        is_about_it = "{name}" in path or "{slide_id" in path
        stays_open = (
            "/members" in path or "/webhook" in path or path.endswith(("/archive", "{name}"))
        )
        if is_about_it and (method == "GET" or not stays_open):
            address = fill(path, name="study", slide_id=slide, column=0, row=0).removeprefix(API)
            assert (admin.send(method, address).status_code == 423) == (method != "GET"), path
    for command in (["round", "study"], ["import", "study", settings.import_folders[0]]):
        with pytest.raises(ArchivedError):
            run_command(settings, *command)
    assert run_command(settings, "export", "study", "--out", settings.home / "labels.csv")["rows"]
    status = run_command(settings, "status", "study")
    assert (status["jobs"], "archived" in status["next_step"]) == ([], True)
    assert admin.items("labels") == before

    run_command(settings, "project", "unarchive", "study")
    assert reader.call("POST", *answer)["label"] == "high"
    assert admin.get("goal")["readings"] == 2


def test_encoding_that_archiving_stopped_goes_on_afterwards(lab, folder):
    study = lab.project()
    write_cohort(folder, 3)
    run_job(lab.database, study.admin.post("imports", folder=str(folder))["id"], dispatch)
    study.admin.call("PUT", "archive")
    lab.work()
    assert study.admin.get("overview")["waiting_for_encoding"] == 3
    study.admin.call("DELETE", "archive")
    lab.work()
    assert study.admin.get("overview")["slides"]["ready"] == 3


@pytest.mark.on_both_databases
def test_deleting_leaves_only_the_log_and_what_others_use(flagged, lab, folder, rows, settings):
    study = flagged(test_share=0.2)
    admin, reviewer = study.admin, study.member("reviewer", "reviewer")
    study.grade_queue(study.member("reader"))
    review = reviewer.next("review")
    reviewer.answer(review, "low")
    reviewer.rule(review, "correct", label="low")
    admin.post("spot-checks", slides=2)
    admin.post("members", name="newcomer", role="pathologist")
    study.upload("notes/cohort.csv", b"file,patient")
    lent = study.upload("lent.png", (folder / rows[0]["file"]).read_bytes()).json()
    study.predict(folder=lent["folder"])
    other = lab.project("other")
    run_command(settings, "import", "other", lent["folder"])
    admin.call("DELETE", f"patients/{admin.items('patients')[-1]['id']}")  # Its job still waits.
    admin.call("PUT", "goal", {"max_error": 0.1})
    own_files = files_in(folder)

    assert "Archive it first" in admin.refusal("DELETE", PROJECT)[1]
    admin.call("PUT", "archive")
    admin.call("DELETE", PROJECT)
    assert admin.refusal("GET", PROJECT)[0] == 404
    assert reviewer.refusal("POST", f"/assignments/{review['id']}/lease")[0] == 404
    lab.work()
    assert files_in(folder) == own_files
    assert [path.name for path in files_in(settings.uploads_folder)] == ["lent.png"]
    assert not files_in(settings.rounds_folder)
    assert len(list(settings.features_folder.rglob("*.safetensors"))) == 1
    assert run_command(settings, "doctor", "--only", "features", "--only", "slides")["ok"]
    assert len(other.slides()) == 1

    again = lab.project("study")
    assert again.slides() == {}
    assert again.admin.refusal("DELETE", PROJECT)[0] == 409
    assert reviewer.get("/me")["projects"] == []
    events = lab.user("owner").items("/audit", search="deleted")
    assert {"reading", "project.deleted", "files.deleted"} <= {each["action"] for each in events}

    with pytest.raises(ConflictError, match="Archive it first"):
        run_command(settings, "project", "delete", "other", "--yes")
    for name in ("study", "other"):
        run_command(settings, "project", "archive", name)
        run_command(settings, "project", "delete", name, "--yes")
    assert run_command(settings, "project", "list")["projects"] == []
    assert not files_in(settings.features_folder)
    with lab.database.transaction() as session:
        count = select(func.count()).select_from
        filled = {name for name, it in Base.metadata.tables.items() if session.scalar(count(it))}
    assert filled == {"users", "credentials", "projects", "jobs", "audit_events"}


def test_a_worker_whose_project_is_deleted_stops_and_leaves_nothing(lab, folder, settings):
    settings.heartbeat_seconds = 0.5  # The clean-up waits for two.
    study = lab.project()
    write_cohort(folder, 3)
    run_job(lab.database, study.admin.post("imports", folder=str(folder))["id"], dispatch)
    [chunk] = study.admin.items("jobs", kind="encode")

    def encode_and_be_overtaken(attempt):
        publishing = attempt.publishing

        def too_late():
            study.admin.call("PUT", "archive")
            study.admin.call("DELETE", PROJECT)
            return publishing()

        attempt.publishing = too_late
        dispatch(attempt)

    assert run_job(lab.database, chunk["id"], encode_and_be_overtaken) is None
    assert files_in(settings.features_folder)
    lab.work()
    assert not files_in(settings.features_folder)
