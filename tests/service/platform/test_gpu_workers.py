"""Who takes a finetune round. A row in the table stands in for a worker that has a GPU."""

from sqlalchemy import delete

from pathal.cli.checks import examine
from pathal.platform.columns import now
from pathal.platform.jobs import broker
from pathal.platform.jobs.attempt import claim, next_job, worker_name
from pathal.platform.models.jobs import Worker
from tests.support.images import write_cohort
from tests.support.servers import Redis


def add_worker(database, name, **device):
    with database.transaction() as session:
        session.add(Worker(name=name, seen_at=now(), **device))


def test_a_finetune_round_is_kept_for_the_gpu_even_while_its_worker_restarts(lab, database, folder):
    study = lab.project()
    study.import_rows(folder, write_cohort(folder, 3))
    add_worker(database, worker_name(), on_gpu=False)

    def taken_by(worker):
        with database.transaction() as session:
            job_id = study.admin.items("jobs")[0]["id"]
            offered = next_job(session)
            attempt = claim(database, session, job_id, worker)
        assert worker != worker_name() or (offered == job_id) == bool(attempt)
        return bool(attempt)

    add_worker(database, "gpu:1", on_gpu=True)
    assert not study.admin.post("rounds")["needs_gpu"]
    study.admin.post("rounds/1/cancel")
    assert study.admin.post("rounds", engine="finetune")["needs_gpu"]
    assert not taken_by(worker_name())
    with database.transaction() as session:
        session.execute(delete(Worker).where(Worker.on_gpu))
    assert not taken_by(worker_name())
    add_worker(database, "gpu:2", on_gpu=True)
    assert taken_by("gpu:2")

    with database.transaction() as session:
        session.execute(delete(Worker).where(Worker.on_gpu))
    study.admin.post("rounds/2/cancel")
    study.admin.post("rounds/2/retry")
    assert taken_by(worker_name())


def test_its_message_goes_to_a_queue_that_other_workers_do_not_read(tmp_path):
    with Redis(tmp_path) as server, broker.celery_app(server.url).connection() as line:
        broker.send(server.url, [broker.Message(1, 0, needs_gpu=True)])
        assert line.default_channel.basic_get(broker.QUEUE) is None
        assert line.default_channel.basic_get(broker.GPU_QUEUE).payload[0] == [1]


def test_admins_and_the_health_check_learn_of_a_card_that_cannot_be_used(lab, database, settings):
    reason = "Its CUDA 13.0 needs driver 580 or later."
    add_worker(database, worker_name(), on_gpu=False, reason=reason, has_unusable_gpu=True)
    [worker] = lab.project().admin.items("workers")
    assert (worker["on_gpu"], worker["reason"], worker["has_unusable_gpu"]) == (False, reason, True)
    [finding] = examine(settings, ["local-worker"])
    assert finding.fix
    assert finding.detail.endswith(f"uses the CPU: {reason}")
