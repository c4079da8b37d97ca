"""The application without its own threads, so that a test says when messages are looked after."""

from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import update

from pathal.api.app import create_app
from pathal.platform.columns import now
from pathal.platform.messages import courier
from pathal.platform.models.messages import Message
from pathal.study import notices
from pathal_worker.tasks.workers import do_next_job
from tests.support.lab import Lab

UPKEEP = notices.remind_readers, notices.tell_webhooks, courier.send_letters, courier.make_calls


@pytest.fixture
def lab(database, monkeypatch):
    def work():
        while do_next_job(database):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Lab(database, TestClient(create_app(database)), work)


@pytest.fixture
def deliver(database):
    """One turn of a server's upkeep. With `later`, every pause is over by then."""

    def deliver_(later=False):
        if later:
            with database.transaction() as session:
                session.execute(update(Message).values(due_at=now() - timedelta(seconds=1)))
        for upkeep in UPKEEP:
            with database.transaction() as session:
                upkeep(session)

    return deliver_
