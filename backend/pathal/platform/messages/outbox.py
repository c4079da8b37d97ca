"""The table of messages: adding to it, and taking turns at sending."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, select, update

from pathal.core.errors import PathalError
from pathal.core.mail_server import is_address
from pathal.core.settings import Settings
from pathal.platform.columns import now
from pathal.platform.database import Session
from pathal.platform.models.accounts import User
from pathal.platform.models.messages import Message, MessageState, Topic

BY_EMAIL = Message.user_id.is_not(None)

MAX_ATTEMPTS = 9
# In heartbeats. The pause triples with each attempt: by default from ten seconds to six hours.
_FIRST_PAUSE = 2
_DEADLINE = 4
_LEASE = 60  # Far past the deadline, so only a server that has died loses a message to another.


class UndeliveredError(PathalError):
    """Project admins read it, so it holds no address that may be a secret."""

    def __init__(self, message: str, *, for_good: bool = False) -> None:
        super().__init__(message)
        self.for_good = for_good


def deadline_seconds(settings: Settings) -> float:
    """For the whole of one attempt, however slowly the other side speaks."""
    return _DEADLINE * settings.heartbeat_seconds


def end_of_lease(settings: Settings) -> datetime:
    return now() + timedelta(seconds=_LEASE * settings.heartbeat_seconds)


def address_of(settings: Settings, user: User) -> str | None:
    """None if pathal cannot write to them."""
    address = user.email or user.name
    return address if settings.smtp_url and user.active and is_address(address) else None


def write_to(session: Session, user: User, topic: Topic, **columns: Any) -> None:
    """If they can be written to. It is sent only if this transaction commits."""
    if address_of(session.settings, user):
        session.add(Message(topic=topic, user=user, **columns))
        user.mailed_at = now()


def take_due(session: Session, which: ColumnElement[bool], most: int) -> Sequence[Message]:
    """Of several servers, one gets each: taking it puts its next attempt off."""
    due = (Message.state == MessageState.WAITING) & (Message.due_at <= now())
    first = select(Message.id).where(due, which).order_by(Message.due_at, Message.id).limit(most)
    if not (ids := session.scalars(first).all()):
        return []
    take = update(Message).where(due, Message.id.in_(ids))
    take = take.values(attempts=Message.attempts + 1, due_at=end_of_lease(session.settings))
    return session.scalars(take.returning(Message)).all()


def record(session: Session, message: Message, fault: UndeliveredError | None) -> None:
    """What became of an attempt. The row may have gone meanwhile, with its project or webhook."""
    state, due_at = MessageState.FAILED if fault else MessageState.SENT, now()
    if fault and not fault.for_good and message.attempts < MAX_ATTEMPTS:
        pause = _FIRST_PAUSE * 3 ** (message.attempts - 1) * session.settings.heartbeat_seconds
        state, due_at = MessageState.WAITING, now() + timedelta(seconds=pause)
    own = update(Message).filter_by(id=message.id, attempts=message.attempts)
    session.execute(own.values(state=state, due_at=due_at, error=fault and str(fault)))
    if message.user_id and not fault:  # The day until a reminder counts from the delivery.
        session.execute(update(User).filter_by(id=message.user_id).values(mailed_at=now()))
