"""Sending what is due. No transaction is open while another machine is being waited for."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from pathal.core.errors import ConflictError
from pathal.core.settings import Settings
from pathal.platform.database import Database, Session
from pathal.platform.jobs.periodic import every
from pathal.platform.messages import letters, mail, outbox, webhooks
from pathal.platform.messages.outbox import BY_EMAIL, UndeliveredError
from pathal.platform.models.accounts import User
from pathal.platform.models.messages import Message, Topic
from pathal.platform.models.projects import Project

_LETTERS_AT_ONCE = 3  # Mail servers limit a client's connections.
_CALLS_AT_ONCE = 16

Sending = Callable[[], Awaitable[object]]

logger = logging.getLogger(__name__)


@contextmanager
def couriers(database: Database) -> Iterator[None]:
    """A thread for each way, so that a slow webhook delays no invitation."""
    seconds = database.settings.heartbeat_seconds / 5
    with (
        every(seconds, database, send_letters) if database.settings.smtp_url else nullcontext(),
        every(seconds, database, make_calls),
    ):
        yield


def send_letters(session: Session) -> None:
    _deliver(session, outbox.take_due(session, BY_EMAIL, _LETTERS_AT_ONCE))


def make_calls(session: Session) -> None:
    _deliver(session, outbox.take_due(session, ~BY_EMAIL, _CALLS_AT_ONCE))


def send_test(session: Session, to: User | Project) -> None:
    """At once and only once. It commits, and raises the cause if the message does not arrive."""
    message = Message(topic=Topic.TEST, attempts=outbox.MAX_ATTEMPTS)
    if isinstance(to, Project):
        message.project = webhooks.get_webhook(session, to).project
    elif not session.settings.smtp_url:
        raise ConflictError("This server sends no email.", hint="Set PATHAL_SMTP_URL.")
    elif outbox.address_of(session.settings, to):
        message.user = to
    else:
        raise ConflictError(f"'{to.name}' has no email address, or has been deactivated.")
    message.due_at = outbox.end_of_lease(session.settings)
    session.add(message)
    session.flush()
    faults = _deliver(session, [message])
    session.commit()
    if faults:
        raise faults[0]


def _deliver(session: Session, messages: Sequence[Message]) -> list[UndeliveredError]:
    sendings = {}
    for message in messages:
        if sending := _prepare(session, message):
            sendings[message] = sending
        else:
            session.delete(message)
    if not sendings:
        return []
    session.commit()

    async def attempt_all() -> list[UndeliveredError | None]:
        attempts = (attempt(session.settings, each) for each in sendings.values())
        return await asyncio.gather(*attempts)

    faults = asyncio.run(attempt_all())
    for message, fault in zip(sendings, faults, strict=True):
        outbox.record(session, message, fault)
        if fault:
            logger.warning("Message %d (%s) was not delivered.", message.id, message.topic)
    return [fault for fault in faults if fault]


def _prepare(session: Session, message: Message) -> Sending | None:
    if message.user_id is None:
        call = webhooks.Call.of(session, message)
        return call.send if call else None
    letter = letters.compose(session, message)
    return None if letter is None else partial(mail.send, session.settings, letter)


async def attempt(settings: Settings, sending: Sending) -> UndeliveredError | None:
    """Returns what went wrong."""
    seconds = outbox.deadline_seconds(settings)
    try:
        await asyncio.wait_for(sending(), seconds)
    except UndeliveredError as error:
        return error
    except TimeoutError:
        return UndeliveredError(f"No answer came within {seconds:g} seconds.")
    except Exception as error:  # One message must not stop all the others.
        logger.exception("A message could not be sent")
        return UndeliveredError(f"Sending failed with {type(error).__name__}.")
    return None
