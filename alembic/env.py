"""pathal passes its own connection. The `alembic` command gets the configured database."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator

import pathal.study.models  # noqa: F401 (it makes every table known)
from pathal.core.settings import Settings
from pathal.platform.columns import Base
from pathal.platform.database import Database
from pathal.platform.migrating import changing_tables


def render_plain_type(kind: str, item: Any, _: object) -> str | Literal[False]:
    """Migrations name the stored type, so that they outlive the classes of their day."""
    return f"sa.{item.impl!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


def migrate(connection: Connection) -> None:
    context.configure(
        connection,
        target_metadata=Base.metadata,
        render_item=render_plain_type,
        render_as_batch=True,
    )
    context.run_migrations()


if "connection" in context.config.attributes:
    migrate(context.config.attributes["connection"])
else:
    with changing_tables(Database(Settings()).engine) as own_connection:
        migrate(own_connection)
