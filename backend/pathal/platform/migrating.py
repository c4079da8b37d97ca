"""The database's format, and moving it on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, text

from pathal.core.errors import PathalError
from pathal.platform.sequences import last_ids, skip_ids

_LOCK = 0x70617468


def migrate(engine: Engine) -> None:
    with engine.connect() as connection:
        stored = stored_format(connection)
    if stored != _formats()[0]:
        if stored:
            require_known(stored, "database")
        with changing_tables(engine) as connection:
            upgrade(connection)


def stored_format(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def require_known(stored: str, what: str) -> None:
    if stored not in _formats():
        raise PathalError(f"The {what} has format {stored}, from a newer pathal. Upgrade pathal.")


@contextmanager
def changing_tables(engine: Engine) -> Iterator[Connection]:
    """Processes that start together migrate one at a time, and a failed migration is undone."""
    with engine.begin() as connection:
        if connection.dialect.name != "sqlite":
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_LOCK})"))
            yield connection
            return
        # SQLite alters a table by copying and dropping it, which foreign keys would refuse.
        connection.detach()  # So that no later transaction gets a connection without them.
        connection.execute(text("PRAGMA foreign_keys=OFF"))
        connection.execute(text("BEGIN IMMEDIATE"))
        yield connection
        if broken := connection.execute(text("PRAGMA foreign_key_check")).first():
            raise PathalError(
                f"A row of {broken.table} names a missing row of {broken.parent}. "
                "Nothing was changed."
            )


def upgrade(connection: Connection, to: str = "head") -> None:
    config = _config()
    config.attributes["connection"] = connection
    used = last_ids(connection)  # A copied table forgets them.
    command.upgrade(config, to)
    skip_ids(connection, used)


@cache
def _formats() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config() -> Config:
    in_wheel = Path(__file__).parents[1] / "migrations"
    folder = in_wheel if in_wheel.is_dir() else Path(__file__).parents[3] / "alembic"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config
