"""A project's webhook, and its calls. They are signed as Standard Webhooks lays down."""

import base64
import hmac
import json
import secrets
import time
from dataclasses import dataclass
from typing import Self

import httpx2
from sqlalchemy import delete

from pathal.core.errors import NotFoundError, PathalError
from pathal.platform import audit_log
from pathal.platform.database import Session
from pathal.platform.messages.letters import describe_work
from pathal.platform.messages.outbox import BY_EMAIL, UndeliveredError
from pathal.platform.models.accounts import User
from pathal.platform.models.messages import Message, MessageState, Topic, Webhook
from pathal.platform.models.projects import Project
from pathal.platform.projects import lock_even_if_archived

_SECRET_PREFIX = "whsec_"
_SENTENCES = {
    Topic.ROUND_FINISHED: "round {round} has finished",
    Topic.JOB_FAILED: "job {job} ({kind}) has failed",
    Topic.GOAL_MET: "the goal is met",
    Topic.TEST: "this is a test",
}


def get_webhook(session: Session, project: Project) -> Webhook:
    if (webhook := session.get(Webhook, project.id)) is None:
        raise NotFoundError("The project has no webhook.")
    return webhook


def set_webhook(session: Session, actor: User | None, project: Project, url: str) -> Webhook:
    """Another address keeps the secret, and gets the messages that wait."""
    url = _checked(url.strip())
    lock_even_if_archived(session, project)
    webhook = session.get(Webhook, project.id)
    if webhook is None:
        secret = _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
        session.add(webhook := Webhook(project=project, secret=secret))
    if webhook.url != url:
        webhook.url = url
        audit_log.record(session, actor, "webhook.set", project)  # An address can be a secret.
    return webhook


def remove_webhook(session: Session, actor: User | None, project: Project) -> None:
    lock_even_if_archived(session, project)
    if webhook := session.get(Webhook, project.id):
        session.delete(webhook)
        waiting = delete(Message).filter_by(project_id=project.id, state=MessageState.WAITING)
        session.execute(waiting.where(~BY_EMAIL))
        audit_log.record(session, actor, "webhook.removed", project)


def _checked(text: str) -> str:
    expected = PathalError("A webhook's address looks like https://host/path.")
    try:
        url = httpx2.URL(text)
        has_host = url.host and (url.port or 0) < 2**16 and len(text.split()) == 1
    except (httpx2.InvalidURL, ValueError) as error:
        raise expected from error
    if url.scheme not in ("http", "https") or not has_host:
        raise expected
    return text


@dataclass(frozen=True)
class Call:
    url: str
    headers: dict[str, str]
    body: bytes

    @classmethod
    def of(cls, session: Session, message: Message) -> Self | None:
        """None if the webhook has been removed."""
        if (webhook := session.get(Webhook, message.project_id)) is None:
            return None
        name = webhook.project.name
        event = {
            "type": message.topic,
            "timestamp": message.happened_at.isoformat(),
            "text": f"pathal, {name}: {_sentence(message)}.",  # What a chat program shows.
            "data": {"project": name} | message.facts,
        }
        body, sent_at = json.dumps(event).encode(), str(int(time.time()))
        key = base64.b64decode(webhook.secret.removeprefix(_SECRET_PREFIX))
        signature = hmac.digest(key, f"{message.public_id}.{sent_at}.".encode() + body, "sha256")
        headers = {
            "content-type": "application/json",
            "user-agent": "pathal",
            "webhook-id": str(message.public_id),
            "webhook-timestamp": sent_at,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        return cls(webhook.url, headers, body)

    async def send(self) -> None:
        """The answer's body is never read. Its caller sets the deadline."""
        try:
            async with (
                httpx2.AsyncClient(follow_redirects=False, timeout=None) as client,
                client.stream("POST", self.url, headers=self.headers, content=self.body) as answer,
            ):
                status = answer.status_code
        except httpx2.HTTPError as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            cause = "has a certificate that is not trusted" if is_untrusted else "cannot be reached"
            raise UndeliveredError(f"The webhook {cause} ({type(error).__name__}).") from error
        if not answer.is_success:
            note = " pathal follows no redirect." if answer.is_redirect else ""
            raise UndeliveredError(f"The webhook answered with status {status}.{note}")


def _sentence(message: Message) -> str:
    if message.topic == Topic.WORK_WAITING:
        return describe_work(**message.facts)
    return _SENTENCES[message.topic].format(**message.facts)
