"""The database's format, and moving it on. Alembic is slow to load, so only an upgrade does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, text

from pathal.core.errors import PathalError
from pathal.platform.sequences import last_ids, skip_ids

_LOCK = 0x70617468
_IN_WHEEL = Path(__file__).parents[1] / "migrations"
_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "alembic"
# A migration's file begins with the number of the format that it makes.
FORMATS = sorted(file.name[:4] for file in _FOLDER.glob("versions/[0-9]*.py"))


def migrate(engine: Engine) -> None:
    with engine.connect() as connection:
        stored = stored_format(connection)
    if stored != FORMATS[-1]:
        if stored:
            require_known(stored, "database")
        with changing_tables(engine) as connection:
            upgrade(connection)


def stored_format(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    stored: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return stored


def require_known(stored: str, what: str) -> None:
    if stored not in FORMATS:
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
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    config.attributes["connection"] = connection
    used = last_ids(connection)  # A copied table forgets them.
    command.upgrade(config, to)
    skip_ids(connection, used)
