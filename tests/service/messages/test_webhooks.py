import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from pathal.cli.checks import examine
from pathal.core.errors import PathalError
from pathal.core.settings import Settings
from pathal.platform.columns import now
from pathal.platform.database import Database
from pathal.platform.messages import outbox
from tests.support.commands import run_command
from tests.support.images import write_cohort
from tests.support.receivers import Receiver
from tests.support.servers import wait_until

WEBHOOK = "/projects/study/webhook"


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def hooked(lab, receiver, folder):
    """A project with a webhook, which has yet to hear of a failed job."""
    study = lab.project(test_share=0)
    study.secret = lab.user("owner").call("PUT", WEBHOOK, {"url": receiver.url})["secret"]
    job = study.admin.post("imports", folder=str(folder), manifest="MRN-0001.csv")
    assert "MRN-0001" in study.follow(f"imports/{job['id']}")["error"]
    return study


def test_each_event_is_told_once_signed_and_with_no_name(hooked, receiver, deliver, folder):
    def news():
        for _ in range(2):
            deliver()
        assert not any(re.search(rb"slide-|MRN-", body) for _, _, body in receiver.calls)
        events = receiver.events(hooked.secret)
        receiver.calls.clear()
        return sorted((each["type"], each["text"].split(": ")[1]) for each in events)

    assert news() == [("job.failed", "job 1 (import) has failed.")]
    hooked.import_rows(folder, write_cohort(folder, 6))
    hooked.run_round(informative=5)
    assert news() == [
        ("round.finished", "round 1 has finished."),
        ("work.waiting", "5 slides to grade."),
    ]
    hooked.admin.post("queue", slides=list(hooked.truth))
    assert news() == []  # The slides that it last told of still wait.
    hooked.grade_queue(hooked.member("reader"))
    hooked.admin.call("PUT", "goal", {"max_error": 0.1})
    assert news() == [("goal.met", "the goal is met.")]
    hooked.admin.post("queue", slides=list(hooked.truth)[:1])
    assert news() == [("work.waiting", "1 slide to grade.")]


def test_a_failing_receiver_is_tried_ever_more_seldom(hooked, receiver, deliver, settings):
    receiver.answers = [307, *[500] * outbox.MAX_ATTEMPTS]
    errors = []
    for pause in [*(10 * 3**power for power in range(8)), 0]:
        before = now()
        deliver(later=True)
        [message] = hooked.admin.items("messages")
        assert before <= datetime.fromisoformat(message["due_at"]) - timedelta(0, pause) <= now()
        errors.append(message["error"])
    deliver(later=True)
    assert (message["state"], len(receiver.calls)) == ("failed", outbox.MAX_ATTEMPTS)
    assert "follows no redirect" in errors[0]
    sent = {(path, headers["webhook-id"], body) for path, headers, body in receiver.calls}
    assert len(sent) == 1

    assert "status 500" in next(examine(settings, ["webhooks"])).detail
    with pytest.raises(PathalError, match="status 500"):
        run_command(settings, "webhook", "study", "--test")
    assert run_command(settings, "webhook", "study", "--test")["secret"] == hooked.secret
    assert next(examine(settings, ["webhooks"])).fix is None


@pytest.mark.on_both_databases
def test_two_servers_send_it_once_and_a_slow_receiver_holds_up_nothing(
    hooked, receiver, deliver, folder, settings
):
    settings.heartbeat_seconds = 600
    receiver.answers = [None]
    with ThreadPoolExecutor(4) as servers:
        turns = [servers.submit(deliver) for _ in range(4)]
        try:
            wait_until(lambda: sum(turn.done() for turn in turns) == 3, "all but the sender")
            hooked.import_rows(folder, write_cohort(folder, 2))
            assert [each["state"] for each in hooked.admin.items("messages")] == ["waiting"]
        finally:
            receiver.released.set()
    assert [turn.exception() for turn in turns] == [None] * 4
    assert len(receiver.calls) == 1


def test_an_answer_that_never_ends_is_given_up(hooked, receiver, deliver, settings):
    settings.heartbeat_seconds = 0.25
    receiver.answers = [None]
    deliver()
    [message] = hooked.admin.items("messages")
    assert (message["state"], message["error"]) == ("waiting", "No answer came within 1 seconds.")


def test_a_message_outlives_the_server_that_had_taken_it(lab, hooked, receiver, deliver):
    receiver.answers = [503]
    deliver()
    with lab.database.transaction() as session:
        session.connection().exec_driver_sql("UPDATE messages SET due_at = happened_at")
        assert outbox.take_due(session, ~outbox.BY_EMAIL, 1)  # And then it dies.
    deliver()
    assert len(receiver.calls) == 1
    deliver(later=True)
    assert [each["state"] for each in hooked.admin.items("messages")] == ["sent"]


def test_the_address_is_checked_kept_private_and_can_be_taken_away(lab, hooked, receiver, deliver):
    owner = lab.user("owner")
    for url in ("", "127.0.0.1/hook", "ftp://127.0.0.1", "http://", "http://127.0.0.1:99999"):
        assert owner.refusal("PUT", WEBHOOK, {"url": url})[0] == 422
    with Receiver() as gone:
        assert owner.call("PUT", WEBHOOK, {"url": gone.url})["secret"] == hooked.secret
    deliver()
    assert "cannot be reached" in hooked.admin.items("messages")[0]["error"]
    for path in ("messages", "audit", "settings"):
        assert not re.search("private-path|whsec", hooked.admin.send("GET", path).text)

    owner.call("DELETE", WEBHOOK)
    assert owner.get(WEBHOOK) is None
    assert owner.call("PUT", WEBHOOK, {"url": receiver.url})["secret"] != hooked.secret
    deliver(later=True)
    assert receiver.calls == []


@pytest.mark.on_both_databases
def test_a_restored_backup_sends_what_waited_and_finishes_a_deletion(
    lab, hooked, receiver, deliver, settings, tmp_path, open_lab
):
    receiver.answers = [503]
    deliver()
    doomed = lab.project("doomed")
    doomed.upload("cohort.csv", b"file")
    doomed.admin.call("PUT", "archive")
    doomed.admin.call("DELETE", "/projects/doomed")
    with lab.database.transaction() as session:
        session.connection().exec_driver_sql("UPDATE messages SET due_at = happened_at")
    (settings.home / "features").unlink()  # Other tests' features are of no use here.
    run_command(settings, "backup", tmp_path / "backup.zip")

    elsewhere = Settings(home=tmp_path / "elsewhere")
    run_command(elsewhere, "restore", tmp_path / "backup.zip")
    assert list(elsewhere.uploads_folder.iterdir())
    open_lab(Database.open(elsewhere)).work()
    assert not list(elsewhere.uploads_folder.iterdir())
    wait_until(lambda: len(receiver.events(hooked.secret)) == 2, "the second attempt")
    assert len({headers["webhook-id"] for _, headers, _ in receiver.calls}) == 1
