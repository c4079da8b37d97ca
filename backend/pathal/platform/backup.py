"""A whole installation in one zip file, which restores into either database.

Rows are read and written through the tables as the database has them, not through the models, so
that a backup can be loaded at its own format and then migrated.
"""

import json
import shutil
import zipfile
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ValidationError
from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    MetaData,
    Table,
    Uuid,
    delete,
    func,
    select,
    text,
    update,
)

from pathal.core.errors import PathalError
from pathal.core.files import replacing
from pathal.core.progress import Progress
from pathal.platform import migrating
from pathal.platform.columns import now
from pathal.platform.database import Database
from pathal.platform.models.jobs import DELETING, Job, Worker
from pathal.platform.sequences import last_ids, skip_ids

FORMAT_VERSION = 1
_CONTENTS = "backup.json"
_FOLDERS = ("features", "rounds", "uploads")
_BATCH = 2000
_TRIES = 3
_LAST_ERASURE = select(func.max(Job.id)).where(Job.kind.in_(DELETING))


class Contents(BaseModel):
    format_version: int = FORMAT_VERSION
    database_format: str
    created_at: datetime
    home: Path
    rows: dict[str, int]
    last_ids: dict[str, int] = {}
    files: int


def back_up(database: Database, path: Path, progress: Progress) -> Contents:
    """The rows of one instant. Files are written before their rows, so all of theirs are there.

    Only an erasure deletes files that rows have named, and the backup then starts again.
    """
    for _ in range(_TRIES):
        with suppress(_OvertakenError), replacing(path, private=True) as file:
            with zipfile.ZipFile(file, "w") as archive:
                contents, erasure = _write(database, archive, progress)
            with database.transaction() as session:
                if session.scalar(_LAST_ERASURE) != erasure:
                    raise _OvertakenError
            return contents
    raise PathalError("Slides were erased or removed each time that it ran. Back up after that.")


class _OvertakenError(Exception):
    """The rows name files that have since been deleted."""


def _write(
    database: Database, archive: zipfile.ZipFile, progress: Progress
) -> tuple[Contents, int | None]:
    home = database.settings.home
    with database.one_instant() as session:
        connection = session.connection()
        revision = migrating.stored_format(connection)
        assert revision is not None
        rows = {table.name: _dump(connection, table, archive) for table in _tables(connection)}
        used, erasure = last_ids(connection), session.scalar(_LAST_ERASURE)
    files = [
        file
        for folder in _FOLDERS
        for file in (home / folder).rglob("[!.]*")
        if file.is_file() and not file.name.startswith("checkpoint")
    ]
    copied = 0
    for done, source in enumerate(files):
        progress("Copying files", done / len(files))
        with suppress(FileNotFoundError):  # Of a lost attempt, or of an erased patient.
            archive.write(source, f"files/{source.relative_to(home).as_posix()}")
            copied += 1
    contents = Contents(
        database_format=revision,
        created_at=now(),
        home=home,
        rows=rows,
        last_ids=used,
        files=copied,
    )
    archive.writestr(_CONTENTS, contents.model_dump_json(indent=1))
    return contents, erasure


def restore(database: Database, path: Path, progress: Progress) -> Contents:
    """Into a database that holds nothing. The rows appear all at once, after the files."""
    home, changing_tables = database.settings.home, migrating.changing_tables(database.engine)
    try:
        with zipfile.ZipFile(path) as archive, changing_tables as connection:
            contents = _read_contents(archive)
            _clear_unused_tables(connection)
            migrating.upgrade(connection, contents.database_format)
            _extract_files(archive, home, progress)
            for table in _tables(connection):
                _load(connection, table, archive, contents.rows[table.name])
            _follow_uploads(connection, contents.home, home)
            migrating.upgrade(connection)
            skip_ids(connection, contents.last_ids)
            # Those of the old installation, for which commands would wait.
            connection.execute(delete(Worker))
    except (zipfile.BadZipFile, KeyError, ValidationError) as error:
        raise PathalError(f"{path} is damaged, or is not a pathal backup: {error}") from error
    return contents


def _tables(connection: Connection) -> list[Table]:
    found = MetaData()
    found.reflect(connection)
    for column in (column for table in found.tables.values() for column in table.c):
        if isinstance(column.type, JSON):
            column.type.none_as_null = True
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def _dump(connection: Connection, table: Table, archive: zipfile.ZipFile) -> int:
    member = zipfile.ZipInfo(f"tables/{table.name}.jsonl", now().timetuple()[:6])
    member.compress_type = zipfile.ZIP_DEFLATED
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=_BATCH)
    count, names, as_json = 0, table.c.keys(), json.JSONEncoder(default=_as_text).encode
    with archive.open(member, "w", force_zip64=True) as lines:
        for rows in connection.execute(query).partitions():
            batch = (as_json(dict(zip(names, row, strict=True))) + "\n" for row in rows)
            lines.write("".join(batch).encode())
            count += len(rows)
    return count


def _as_text(value: datetime | UUID) -> str:
    """As SQLite has them: times in UTC, and ids without dashes."""
    if isinstance(value, UUID):
        return value.hex
    return (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()


def _read_contents(archive: zipfile.ZipFile) -> Contents:
    described = json.loads(archive.read(_CONTENTS))
    if described["format_version"] > FORMAT_VERSION:
        raise PathalError("This backup comes from a newer pathal. Upgrade pathal.")
    contents = Contents.model_validate(described)
    migrating.require_known(contents.database_format, "backup's database")
    return contents


def _clear_unused_tables(connection: Connection) -> None:
    """Starting the service creates empty tables, and that must not stand in a restore's way."""
    tables = _tables(connection)
    for table in tables:
        if table.name != "workers" and connection.execute(select(table).limit(1)).first():
            raise PathalError(
                "This installation already holds data. Restore into a new PATHAL_HOME "
                "and, with PostgreSQL, a new database."
            )
    for table in reversed(tables):
        table.drop(connection)
    connection.execute(text("DROP TABLE IF EXISTS alembic_version"))


def _extract_files(archive: zipfile.ZipFile, home: Path, progress: Progress) -> None:
    members = [name for name in archive.namelist() if name.startswith("files/")]
    for done, name in enumerate(members):
        progress("Copying files", done / len(members))
        parts = Path(name).parts[1:]
        if ".." in parts or parts[0] not in _FOLDERS:
            raise zipfile.BadZipFile(f"it holds the stray file {name}")
        with archive.open(name) as source, replacing(home.joinpath(*parts)) as target:
            shutil.copyfileobj(source, target)


def _load(connection: Connection, table: Table, archive: zipfile.ZipFile, expected: int) -> None:
    parsers: dict[str, Callable[[str], object]] = {
        column.name: datetime.fromisoformat if isinstance(column.type, DateTime) else UUID
        for column in table.c
        if isinstance(column.type, DateTime | Uuid)
    }

    def parsed(line: bytes) -> dict[str, Any]:
        row: dict[str, Any] = json.loads(line)
        return row | {name: parse(row[name]) for name, parse in parsers.items() if row[name]}

    with archive.open(f"tables/{table.name}.jsonl") as lines:
        while batch := [parsed(line) for line in islice(lines, _BATCH)]:
            connection.execute(table.insert(), batch)
    if connection.scalar(select(func.count()).select_from(table)) != expected:
        raise zipfile.BadZipFile(f"rows of {table.name} are missing")
    if connection.dialect.name == "postgresql" and (key := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, key.name)
        connection.execute(select(func.setval(sequence, func.max(key))))


def _follow_uploads(connection: Connection, old_home: Path, home: Path) -> None:
    """Uploaded slides are the only ones that move with the data folder."""
    slides = next(table for table in _tables(connection) if table.name == "slides")
    old, new = (f"{folder / 'uploads'}/" for folder in (old_home, home))
    connection.execute(
        update(slides)
        .where(func.substr(slides.c.path, 1, len(old)) == old)
        .values(path=new + func.substr(slides.c.path, len(old) + 1, type_=slides.c.path.type))
    )
    if connection.dialect.name == "postgresql":
        # A table whose deferred checks are pending cannot be altered by a migration.
        connection.execute(text("SET CONSTRAINTS ALL IMMEDIATE"))
