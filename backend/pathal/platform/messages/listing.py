"""The messages that have been sent, are waiting or have failed."""

from datetime import datetime

from pydantic import Field
from sqlalchemy import select

from pathal.core.schemas import Output
from pathal.platform.listing import Listing, matching
from pathal.platform.models.accounts import User
from pathal.platform.models.messages import Message, MessageState, Topic
from pathal.platform.models.projects import Project


class MessageRow(Output):
    id: int
    happened_at: datetime
    topic: Topic
    project: str | None
    user: str | None = Field(description="Who gets it by email. Null if it is for the webhook.")
    state: MessageState
    attempts: int
    due_at: datetime = Field(description="Its next attempt or, once it has ended, its last.")
    error: str | None


def messages_table(project: Project | None, state: MessageState | None) -> Listing[MessageRow]:
    """Newest first. Without a project, the whole server's."""
    query = (
        select(*Message.__table__.c, Project.name.label("project"), User.name.label("user"))
        .outerjoin_from(Message, Project)
        .outerjoin(User, User.id == Message.user_id)
        .where(*matching((Message.project_id, project and project.id), (Message.state, state)))
        .order_by(Message.id.desc())
    )
    return Listing("messages", MessageRow, query)
