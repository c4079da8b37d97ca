"""Stop SQLite from giving a deleted row's id to a new one."""

import sqlalchemy as sa
from alembic import op

from pathal.platform.sequences import skip_ids

revision = "0003"
down_revision = "0002"

# Audit events are never deleted, and a copy of their table would lose its triggers.
_TABLES = """assignments credentials jobs patients pool_entries projects pseudo_labels queue_entries
reader_studies readings reviews rounds spot_checks users"""


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "sqlite":
        for table in _TABLES.split():
            options = {"sqlite_autoincrement": True}
            with op.batch_alter_table(table, recreate="always", table_kwargs=options):
                pass
    erased = (
        "SELECT max(CAST(subject AS INTEGER)) FROM audit_events WHERE action = 'patient.erased'"
    )
    skip_ids(connection, {"patients": connection.scalar(sa.text(erased)) or 0})
