"""Keep a slide for a named reader, and mark the answers that were set aside with their reader."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    entries = op.batch_alter_table("queue_entries", table_kwargs={"sqlite_autoincrement": True})
    with entries as batch:
        batch.add_column(sa.Column("reader_id", sa.Integer))
        batch.create_foreign_key("fk_queue_entries_reader_id", "users", ["reader_id"], ["id"])
        batch.create_index("ix_queue_entries_reader_id", ["reader_id"])
    op.add_column(
        "answers",
        sa.Column("with_its_reader", sa.Boolean, nullable=False, server_default=sa.false()),
    )
