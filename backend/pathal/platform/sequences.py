"""The last id that each table has given out. No id is used twice, even after its row is gone."""

from collections.abc import Mapping

from sqlalchemy import Connection, inspect, text


def last_ids(connection: Connection) -> dict[str, int]:
    if connection.dialect.name != "sqlite":
        query = (
            "SELECT regexp_replace(sequencename, '_id_seq$', ''), last_value FROM pg_sequences "
            "WHERE schemaname = current_schema() AND last_value IS NOT NULL"
        )
    elif inspect(connection).has_table("sqlite_sequence"):
        query = "SELECT name, seq FROM sqlite_sequence"
    else:
        return {}
    return {table: last for table, last in connection.execute(text(query))}  # noqa: C416


def skip_ids(connection: Connection, used: Mapping[str, int]) -> None:
    """Have each of these tables go on after that id, unless it is further already."""
    known, tables = last_ids(connection), inspect(connection).get_table_names()
    for table, last in used.items():
        if table not in tables or last <= known.get(table, 0):
            continue
        if connection.dialect.name == "sqlite":
            statements = [
                "DELETE FROM sqlite_sequence WHERE name = :table",
                "INSERT INTO sqlite_sequence VALUES (:table, :last)",
            ]
        else:
            statements = ["SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"]
        for statement in statements:
            connection.execute(text(statement), {"table": table, "last": last})
