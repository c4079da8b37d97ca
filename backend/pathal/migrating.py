"""The database's format, and moving it on."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, text

from pathal.errors import PathalError

_LOCK = 0x70617468


def migrate(connection: Connection) -> None:
    stored = stored_format(connection)
    if stored != _formats()[0]:
        if stored:
            require_known(stored, "database")
        take_turn(connection)
        upgrade(connection)


def stored_format(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def require_known(stored: str, what: str) -> None:
    if stored not in _formats():
        raise PathalError(f"The {what} has format {stored}, from a newer pathal. Upgrade pathal.")


def take_turn(connection: Connection) -> None:
    """Processes that start together migrate one at a time, and a failed migration is undone."""
    if connection.dialect.name == "sqlite":
        connection.execute(text("BEGIN IMMEDIATE"))
    else:
        connection.execute(text(f"SELECT pg_advisory_xact_lock({_LOCK})"))


def upgrade(connection: Connection, to: str = "head") -> None:
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, to)


@cache
def _formats() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config() -> Config:
    in_wheel = Path(__file__).with_name("migrations")
    folder = in_wheel if in_wheel.is_dir() else Path(__file__).parents[2] / "alembic"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config
