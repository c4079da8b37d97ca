"""A Redis that is shared with other programs, or reached over TLS."""

import subprocess

import pytest
import redis
from celery import Celery

from pathal.cli.checks import examine
from pathal.core.settings import Settings
from pathal.platform.jobs import broker
from tests.support.servers import Redis, free_port


def test_another_programs_messages_are_neither_taken_nor_handed_out_again(tmp_path):
    with Redis(tmp_path) as server, redis.Redis.from_url(server.url) as client:
        theirs, ours = (
            Celery(broker=server.url, set_as_current=False),
            broker.celery_app(server.url),
        )
        with (
            theirs.connection() as their_line,
            ours.connection(transport_options={"visibility_timeout": 0}) as our_line,
        ):
            for task in ("under way", "waiting"):
                theirs.send_task(task, connection=their_line)
            assert their_line.default_channel.basic_get("celery").headers["task"] == "under way"
            their_keys = set(client.keys())

            broker.send(server.url, [broker.Message(7, 0)])
            channel = our_line.default_channel
            channel.qos.restore_visible(interval=1)
            [queue] = ours.amqp.queues
            assert channel.basic_get(queue).payload[0] == [7]
            assert channel.basic_get(queue) is None
            assert (client.llen("celery"), client.hlen("unacked")) == (1, 1)
            assert all(key.startswith(b"pathal:") for key in set(client.keys()) - their_keys)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """A Redis whose certificate, for `localhost`, signs itself: its port, and the certificate."""
    folder, port = tmp_path_factory.mktemp("redis"), free_port()
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem"
    named = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(f"{make} {named}".split(), cwd=folder, check=True, capture_output=True)
    server = Redis(folder)
    files = "--tls-cert-file cert.pem --tls-key-file key.pem"
    server.command += f"--tls-port {port} {files} --tls-auth-clients no".split()
    with server:
        yield port, folder / "cert.pem"


@pytest.mark.parametrize(
    ("address", "fault"),
    [
        ("localhost:{port}/0", "certificate verify failed"),
        ("localhost:{port}/0?ssl_ca_certs={certificate}", None),
        ("127.0.0.1:{port}/0?ssl_ca_certs={certificate}", "mismatch"),
    ],
)
def test_a_certificate_must_be_trusted_and_name_the_host(secured, address, fault):
    url = "rediss://" + address.format(port=secured[0], certificate=secured[1])
    [finding] = examine(Settings(broker_url=url), ["broker"])
    assert (fault or "It answers.") in finding.detail
