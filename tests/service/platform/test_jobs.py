import signal
from contextlib import suppress
from datetime import timedelta

import pytest
from sqlalchemy import update

from pathal.core.errors import PathalError
from pathal.platform import stopping
from pathal.platform.columns import now
from pathal.platform.jobs import service
from pathal.platform.jobs.attempt import run_job
from pathal.platform.models.jobs import Job, JobKind
from pathal.platform.projects import get_project
from pathal_worker.tasks.workers import do_next_job
from tests.support.images import write_cohort

pytestmark = pytest.mark.on_both_databases


@pytest.fixture
def job(lab, database):
    study = lab.project()
    with database.transaction() as session:
        [job] = service.enqueue(session, None, get_project(session, "study"), JobKind.ERASE, {})

    class Handle:
        def run(self, body):
            run_job(database, job.id, body)

        def get(self):
            return study.admin.get(f"jobs/{job.id}")

    return Handle()


def result(number):
    return {"files_kept_for_other_slides": number}


def publish(number):
    def body(attempt):
        with attempt.publishing() as (_, job):
            job.result = result(number)

    return body


def raising(error):
    def body(attempt):
        raise error

    return body


def test_a_repeated_message_does_nothing(job):
    job.run(publish(1))
    job.run(publish(2))
    assert (job.get()["attempts"], job.get()["result"]) == (1, result(1))


def test_a_worker_that_was_given_up_for_dead_cannot_publish(job, database):
    def stalls(attempt):
        with database.transaction() as session:
            session.execute(update(Job).values(heartbeat_at=now() - timedelta(hours=1)))
            service.sweep(session)
        job.run(publish(2))
        publish(1)(attempt)

    job.run(stalls)
    assert (job.get()["attempts"], job.get()["result"]) == (2, result(2))


def test_a_job_that_always_crashes_fails_with_its_cause(job):
    for state in ("queued", "queued", "failed"):
        job.run(raising(ZeroDivisionError("no slides")))
        assert job.get()["state"] == state
    assert "ZeroDivisionError: no slides" in job.get()["error"]


def test_an_explained_failure_is_not_tried_again(job):
    job.run(raising(PathalError("The disk is full.")))
    assert (job.get()["state"], job.get()["error"]) == ("failed", "The disk is full.")


def test_being_interrupted_costs_no_attempt(job):
    with pytest.raises(KeyboardInterrupt):
        job.run(raising(KeyboardInterrupt()))
    assert (job.get()["state"], job.get()["attempts"]) == ("queued", 0)


@pytest.fixture
def stops_on_signals(monkeypatch):
    monkeypatch.setattr(stopping, "_received", [])
    before = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
    stopping.on_signals(SystemExit(0))
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def fails_while_clearing_up(attempt):
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        raise RuntimeError("The connection is busy.")


def swallows_the_stop(attempt):
    with suppress(SystemExit):
        signal.raise_signal(signal.SIGTERM)
    attempt.progress("Going on", 0.5)
    publish(1)(attempt)


@pytest.mark.parametrize("body", [fails_while_clearing_up, swallows_the_stop])
def test_a_stop_that_lands_in_a_library_still_stops_the_job(job, stops_on_signals, body):
    with pytest.raises(SystemExit):
        job.run(body)
    assert (job.get()["state"], job.get()["attempts"]) == ("queued", 0)


def test_a_failure_while_publishing_publishes_nothing(job):
    def half_way(attempt):
        with attempt.publishing() as (session, row):
            row.result = result(1)
            session.flush()
            raise PathalError("Stopped.")

    job.run(half_way)
    assert (job.get()["state"], job.get()["result"]) == ("failed", None)


def test_a_round_passes_an_import_and_the_import_can_be_cancelled(queued, folder, database):
    study = queued()
    write_cohort(folder, 3, first=6)
    study.admin.post("imports", folder=str(folder))
    do_next_job(database)
    study.admin.post("rounds")
    do_next_job(database)
    assert study.admin.get("rounds/2")["state"] == "done"
    study.admin.post("encoding/cancel")
    assert not do_next_job(database)
    assert len(study.slides(state="pending")) == 3

    study.import_folder(folder)
    assert len(study.slides(state="ready")) == 9
