"""Encoding spreads over Celery workers."""

import redis
from sqlalchemy import select

from pathal.platform.models.jobs import Job, JobKind
from tests.support.images import write_image
from tests.support.servers import Process, Redis, wait_until
from tests.support.stack import PATHAL, running_stack


def test_two_workers_share_a_cohort_and_no_slide_is_done_twice(tmp_path, postgres):
    with (
        Redis(tmp_path) as queue,
        running_stack(
            tmp_path, database_url=postgres.new_database(), broker_url=queue.url
        ) as stack,
        Process([*PATHAL, "worker"], tmp_path / "second.log", env=stack.env),
        redis.Redis.from_url(queue.url) as broker,
    ):
        # At a megabyte each they count as whole slides, of which ten make a job.
        for number in range(40):
            write_image(stack.slides / f"{number}.bmp", number % 3, seed=number, side=600)
        wait_until(
            lambda: sum(each["cmd"] == "brpop" for each in broker.client_list()) == 2,
            "both workers",
        )
        study = stack.project()
        study.import_folder(stack.slides)
        ready = study.slides(state="ready")
        with stack.database.transaction() as session:
            jobs = session.scalars(select(Job).where(Job.kind == JobKind.ENCODE)).all()

    assert len(ready) == 40
    assert sorted(slide for job in jobs for slide in job.payload["slides"]) == sorted(ready)
    assert [(job.state, job.attempts) for job in jobs] == [("done", 1)] * 4
    assert len({job.worker for job in jobs}) == 2
