"""Connections and transactions."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import URL, Engine, create_engine, event, make_url, orm, text
from sqlalchemy.exc import ArgumentError, OperationalError

import pathal.platform.models  # noqa: F401 (foreign keys resolve only once every table is known)
from pathal.core.errors import PathalError
from pathal.core.settings import Settings
from pathal.platform.columns import Base
from pathal.platform.migrating import migrate

if TYPE_CHECKING:
    import psycopg

MAX_CONNECTIONS = 24
_IDS_A_QUERY = 10_000
_OLDEST_SQLITE = (3, 35)  # The first with RETURNING.

_Item = TypeVar("_Item")


class Session(orm.Session):
    def __init__(self, engine: Engine, settings: Settings) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.settings = settings
        self.on_sqlite = engine.dialect.name == "sqlite"

    def see_one_instant(self) -> None:
        """For reading: every further query sees the same moment, and no writer waits."""
        self.commit()
        start = "BEGIN" if self.on_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        self.execute(text(start))

    def lock_server(self) -> None:
        """Make others who change accounts, roles or the list of projects wait for this one."""
        any_write = "UPDATE users SET id = id WHERE 0"
        self.execute(text(any_write if self.on_sqlite else "SELECT pg_advisory_xact_lock(1)"))
        self.flush()
        self.expire_all()

    def analyse(self, *tables: type[Base]) -> None:
        """After a bulk write. A database that does not know a table's size makes slow plans."""
        names = ", ".join(table.__tablename__ for table in tables)
        self.execute(
            text("PRAGMA optimize=0x10002" if self.on_sqlite else f"ANALYZE (SKIP_LOCKED) {names}")
        )


class Database:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = _create_engine(settings)

    @classmethod
    def open(cls, settings: Settings | None = None) -> "Database":
        """Connect, and bring the tables up to date."""
        database = cls(settings or Settings())
        try:
            migrate(database.engine)
        except OperationalError as error:
            raise PathalError(f"Cannot open the database: {error.orig}") from error
        return database

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        with Session(self.engine, self.settings) as session:
            yield session
            session.commit()

    @contextmanager
    def one_instant(self) -> Iterator[Session]:
        with Session(self.engine, self.settings) as session:
            session.see_one_instant()
            yield session


def in_parts(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    """A query takes only so many values."""
    return (items[at : at + _IDS_A_QUERY] for at in range(0, len(items), _IDS_A_QUERY))


def _create_engine(settings: Settings) -> Engine:
    url = _database_url(settings)
    # Parameters hold patients' identifiers, and errors end up in logs.
    options = {"hide_parameters": True, "pool_size": MAX_CONNECTIONS, "max_overflow": 4}
    if url.get_backend_name() != "sqlite":
        url = url.set(drivername="postgresql+psycopg")
        engine = create_engine(url, pool_pre_ping=True, **options)
        event.listen(engine, "connect", _configure_postgresql)
        return engine
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise PathalError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and pathal needs 3.35 or later. "
            "Use a Python that brings its own, such as uv's or conda's, or use PostgreSQL."
        )
    # The driver begins a transaction at the first write, so reads see what is committed and
    # block nobody, as on PostgreSQL.
    connect_args = {"isolation_level": "IMMEDIATE", "timeout": 60}
    engine = create_engine(url, connect_args=connect_args, **options)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "pathal.db"))
    expected = "PATHAL_DATABASE_URL must look like postgresql://user:password@host/database."
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError) as error:
        raise PathalError(expected) from error
    if url.get_backend_name() not in {"postgresql", "postgres", "sqlite"}:
        raise PathalError(expected)
    return url


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
    # Up to 32 MB. With the default 2, a large write waits on its own indexes, and readers on it.
    connection.execute("PRAGMA cache_size=-32000")


def _configure_postgresql(connection: "psycopg.Connection[object]", _: object) -> None:
    # On a large queue, compiling a query takes far longer than running it.
    connection.execute("SET jit = off")
    # The default is for spinning disks, and has every slide read to look up a few thousand.
    connection.execute("SET random_page_cost = 1.1")
    # Starting a helper process takes longer than any count that it could share.
    connection.execute("SET max_parallel_workers_per_gather = 0")
    connection.commit()
