import re
import ssl
import subprocess
from datetime import timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from pydantic import SecretStr
from sqlalchemy import update

from pathal.cli.checks import examine
from pathal.core.errors import PathalError
from pathal.core.settings import Settings
from pathal.platform.columns import now
from pathal.platform.models.accounts import User
from tests.support.accounts import set_password
from tests.support.commands import run_command, run_plain_command
from tests.support.receivers import mail_server
from tests.support.servers import wait_until

SITE = {"public_url": "https://pathal.example", "mail_from": "pathal <pathal@lab.example>"}
READER = "reader@lab.example"


@pytest.fixture
def mailbox(settings):
    with mail_server() as mailbox:
        settings.smtp_url = SecretStr(f"smtp://127.0.0.1:{mailbox.port}")
        settings.public_url, settings.mail_from = SITE.values()
        yield mailbox


def link_in(letter):
    return re.search(r"https://pathal.example/set-password#\w+", letter.get_content())[0]


def test_nothing_is_sent_or_kept_by_default(lab, deliver):
    added = lab.project().admin.post("members", name=READER, role="pathologist")
    deliver()
    assert (added["emailed_to"], lab.user("owner").items("/messages")) == (None, [])


def test_an_invitation_and_a_reset_each_bring_a_link_that_works_once(lab, mailbox, deliver):
    added = lab.project().admin.post("members", name=READER, role="pathologist")
    deliver()
    [letter] = mailbox.letters
    assert link_in(letter) in letter.as_string()
    assert letter["To"] == added["emailed_to"] == READER
    assert "admin has invited you to the project 'study'" in letter.get_content()
    assert set_password(lab.http, link_in(letter), "the first password").is_success
    for link in (link_in(letter), added["link"]):
        again = set_password(lab.http, link, "another one", current_password="the first password")
        assert again.status_code == 401

    owner = lab.user("owner")
    assert owner.refusal("PATCH", f"/users/{READER}", {"email": "a@lab.example, b@c.d"})[0] == 422
    owner.call("PATCH", f"/users/{READER}", {"email": "moved@lab.example"})
    for _ in range(2):  # The first link has ended before it could be sent.
        owner.post(f"/users/{READER}/invitation")
    deliver()
    [_, reset] = mailbox.letters
    assert (reset["To"], "new password" in reset["Subject"]) == ("moved@lab.example", True)
    assert set_password(lab.http, link_in(reset), "the second password").is_success


def test_a_command_leaves_its_email_for_the_server(
    database, settings, mailbox, open_lab, monkeypatch
):
    for name, value in (SITE | {"smtp_url": settings.smtp_url.get_secret_value()}).items():
        monkeypatch.setenv(f"PATHAL_{name.upper()}", value)
    assert run_command(settings, "user", "add", "reader", "--email", READER)["emailed_to"] == READER
    run_plain_command(settings, "user", "email", "reader", "--test")
    assert [letter["Subject"] for letter in mailbox.letters] == ["A test from pathal"]
    server = open_lab(database)
    wait_until(lambda: len(mailbox.letters) == 2, "the invitation")
    assert set_password(server.http, link_in(mailbox.letters[1]), "a long password").is_success


def test_a_busy_or_silent_server_is_tried_again_and_a_refusal_is_final(
    lab, settings, mailbox, deliver
):
    owner = lab.user("owner", is_admin=True)

    def last():
        message = owner.items("/messages")[0]
        return message["state"], message["attempts"]

    mailbox.answers = ["451 Try later", None]
    owner.post("/users", name=READER)
    deliver()
    deliver()
    assert last() == ("waiting", 1)
    settings.heartbeat_seconds = 0.1
    deliver(later=True)
    assert last() == ("waiting", 2)
    settings.heartbeat_seconds = 5
    deliver(later=True)
    assert (last(), len(mailbox.letters)) == (("sent", 3), 1)
    assert next(examine(settings, ["mail"])).fix is None

    mailbox.answers = ["550 No such person"]
    owner.post("/users", name="gone@lab.example")
    deliver()
    assert last() == ("failed", 1)
    assert "550 No such person" in next(examine(settings, ["mail"])).detail


def test_readers_get_one_reminder_a_day_while_work_waits_for_them(queued, lab, mailbox, deliver):
    study = queued(6)
    busy, unwilling = (study.member(f"{name}@lab.example") for name in ("busy", "unwilling"))
    study.member(READER, "reviewer")
    study.member("lead@lab.example", "admin")
    busy.answer(busy.next(), "low")
    unwilling.call("PUT", "/me/reminders", {"wanted": False})

    def letters_after(hours):
        with lab.database.transaction() as session:
            session.execute(update(User).values(mailed_at=now() - timedelta(hours=hours)))
        for _ in range(2):
            deliver()
        return len(mailbox.letters)

    assert [letters_after(hours) for hours in (25, 23, 25)] == [1, 1, 2]
    assert {letter["To"] for letter in mailbox.letters} == {READER}
    assert "study: 4 slides to grade\r\n" in mailbox.letters[0].get_content()
    assert not re.search("slide-|MRN-", mailbox.letters[0].as_string())
    study.admin.call("PUT", "archive")
    assert letters_after(25) == 2


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_a_password_goes_only_to_a_server_that_proves_who_it_is(tmp_path, monkeypatch, scheme):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-keyout key.pem -out cert.pem -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(f"{make} {files}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    passwords = []

    def check(server, session, envelope, mechanism, given):
        passwords.append(given.password)
        return AuthResult(success=True)

    def doctor(**options):
        with mail_server(authenticator=check, auth_require_tls=False, **options) as server:
            url = f"{scheme}://lab:p%40ss@127.0.0.1:{server.port}"
            return next(examine(Settings(home=tmp_path, smtp_url=url, **SITE), ["mail"]))

    secured = {"tls_context" if scheme == "smtp" else "ssl_context": context}
    assert doctor().fix
    assert "certificate verify failed" in doctor(**secured).detail
    assert passwords == []
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    assert (doctor(**secured).fix, passwords) == (None, [b"p@ss"])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (SITE | {"smtp_url": "smtp://lab:sec/ret@127.0.0.1"}, "must look like"),
        (SITE | {"smtp_url": "smtp+plain://lab:secret@127.0.0.1"}, "unencrypted"),
        ({"smtp_url": "smtp://127.0.0.1", "mail_from": READER}, "PATHAL_PUBLIC_URL"),
        (SITE | {"smtp_url": "smtp://127.0.0.1", "mail_from": "pathal"}, "PATHAL_MAIL_FROM"),
    ],
)
def test_settings_that_could_not_work_are_refused(given, cause):
    with pytest.raises(PathalError, match=cause):
        Settings(**given)
