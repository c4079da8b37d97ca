"""A mail server and a webhook's receiver on loopback. Each can be told to fail, or to dawdle."""

import asyncio
import base64
import email.policy
import hmac
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.servers import free_port


class Mailbox:
    """`answers` are for the next recipients: an SMTP reply, or None for no reply at all."""

    def __init__(self):
        self.letters, self.answers, self.port = [], [], free_port()

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        answer = self.answers.pop(0) if self.answers else "250 OK"
        if answer is None:
            await asyncio.Event().wait()
        envelope.rcpt_tos.append(address)
        return answer

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.letters.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def mail_server(**options):
    mailbox = Mailbox()
    controller = Controller(mailbox, "127.0.0.1", mailbox.port, ready_timeout=60, **options)
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        receiver.calls.append((self.path, self.headers, body))
        status = receiver.answers.pop(0) if receiver.answers else 204
        if status is None:
            with suppress(OSError):  # Never silent for long, and never finished.
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not receiver.released.wait(0.05):
                    self.wfile.write(b"z")
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """`answers` are for the next calls: a status, or None for an answer that never ends."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.answers, self.released = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hook/a-private-path"

    def events(self, secret):
        """Each call's body, once its signature has been checked."""
        key = base64.b64decode(secret.removeprefix("whsec_"))
        for _, headers, body in self.calls:
            signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
            expected = base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
            assert headers["webhook-signature"] == f"v1,{expected}"
        return [json.loads(body) for _, _, body in self.calls]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()
