"""One fault at a time, with real processes."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

from pathal.platform.jobs import broker
from pathal.platform.jobs.service import MAX_ATTEMPTS
from pathal_worker.tasks.registry import do_job
from tests.support.images import write_cohort
from tests.support.servers import Redis, children, wait_until
from tests.support.stack import ENDLESS_ROUND, running_stack


def labelled_study(stack):
    study = stack.project(test_share=0)
    study.import_rows(stack.slides, write_cohort(stack.slides, 24), labelled=12)
    return study


def wait_for_attempt(study, attempt):
    def running():
        [job] = study.admin.items("jobs", kind="round")
        return job if (job["state"], job["attempts"]) == ("running", attempt) else None

    return wait_until(running, f"attempt {attempt}")


@pytest.mark.long
def test_a_worker_that_keeps_running_out_of_memory_fails_the_round_with_that_cause(tmp_path):
    with running_stack(tmp_path) as stack:
        study = labelled_study(stack)
        study.admin.post("rounds", **ENDLESS_ROUND)
        for attempt in range(1, MAX_ATTEMPTS + 1):
            wait_for_attempt(study, attempt)
            os.kill(children(stack.server.popen.pid)[0], signal.SIGKILL)  # As the kernel does.
        assert "lack of memory" in study.follow("rounds/1")["error"]
        assert study.run_round()["has_model"]


@pytest.mark.long
def test_a_frozen_embedded_worker_is_replaced(tmp_path):
    with running_stack(tmp_path, heartbeat_seconds=1) as stack:
        study = stack.project()
        wait_until(lambda: study.admin.get("overview")["live_workers"], "the worker")
        [frozen] = children(stack.server.popen.pid)
        os.kill(frozen, signal.SIGSTOP)
        wait_until(lambda: set(children(stack.server.popen.pid)) - {frozen}, "another", pause=0.5)
        assert frozen not in children(stack.server.popen.pid)
        write_cohort(stack.slides, 1)
        assert study.import_folder(stack.slides, dry_run=True)["slides"] == 1


def test_a_long_round_runs_once_outlives_a_restart_and_can_be_cancelled(tmp_path, postgres):
    with (
        Redis(tmp_path) as queue,
        running_stack(
            tmp_path, database_url=postgres.new_database(), broker_url=queue.url
        ) as stack,
        broker.celery_app(queue.url).connection_for_read(
            transport_options={"visibility_timeout": 0}
        ) as impatient,
    ):
        study = labelled_study(stack)
        study.admin.post("rounds", **ENDLESS_ROUND)
        job = wait_for_attempt(study, 1)
        # What any worker does to a message that has been out for longer than the timeout.
        channel = impatient.default_channel
        channel.client.delete(channel.qos.unacked_mutex_key)
        channel.qos.restore_visible(interval=1)
        assert channel.client.llen(broker.QUEUE) >= 1
        do_job(stack.database, job["id"])  # As a second worker would, on getting it.
        assert study.admin.get("rounds/1")["state"] == "running"

        stack.worker.popen.terminate()
        assert stack.worker.popen.wait(120) == 0
        job = study.admin.get(f"jobs/{job['id']}")
        assert (job["state"], job["attempts"]) == ("queued", 0)
        stack.worker.start()
        wait_for_attempt(study, 1)

        study.admin.post("rounds/1/cancel")
        assert study.run_round()["has_model"]
        job = study.admin.get(f"jobs/{job['id']}")
        assert (job["state"], job["attempts"]) == ("cancelled", 1)


@pytest.fixture
def small_disk(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Mounting a small disk needs root, on Linux")
    yield home
    subprocess.run(["umount", "--lazy", home], check=True)


def fill(folder, leaving):
    with suppress(OSError), (folder / "ballast").open("wb", buffering=0) as file:
        while file.write(bytes(2**20)):
            pass
    os.truncate(folder / "ballast", (folder / "ballast").stat().st_size - leaving)


def test_a_full_disk_and_vanished_slides_are_explained_and_lose_nothing(tmp_path, small_disk):
    with running_stack(tmp_path, heartbeat_seconds=1) as stack:
        study = labelled_study(stack)
        study.run_round(informative=12, confident=0)
        reader = study.member("reader-1")
        assignment = reader.next()
        path = f"/assignments/{assignment['id']}/reading"

        fill(small_disk, leaving=0)
        # Some writes may still fit into space that the database already has.
        previous, acknowledged = None, []
        for count in range(2000):
            answer = {"label": "low", "comment": f"{count}" * 500, "supersedes": previous}
            if (response := reader.send("POST", path, answer)).is_error:
                break
            acknowledged.append(previous := response.json()["id"])
        assert (response.status_code, "disk is full" in response.text) == (503, True)
        (small_disk / "ballast").unlink()
        acknowledged.append(reader.call("POST", path, answer)["id"])
        assert sorted(row["id"] for row in reader.items("readings")) == acknowledged

        # This time the database keeps some room, in a log that it can write over again.
        with stack.database.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(RESTART)")
        fill(small_disk, leaving=2**16)
        study.admin.post("rounds")
        assert "space" in study.follow("rounds/2")["error"]
        assert study.admin.items("rounds/2/slides") == []
        (small_disk / "ballast").unlink()

        away = stack.slides.rename(tmp_path / "unmounted")
        pyramid = f"/slides/{assignment['slide_id']}/pyramid"
        assert "missing" in study.admin.refusal("GET", pyramid)[1]
        assert "Mount the storage" in stack.cli("doctor", "--only", "slides", check=False).stdout
        study.admin.post("rounds/2/retry")
        assert study.follow("rounds/2")["state"] == "done"
        away.rename(stack.slides)
        assert reader.get(pyramid)["width"] == 32
        assert len(study.slides(state="ready")) == 24
