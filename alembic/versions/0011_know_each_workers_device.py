"""Store which device each worker uses, and which jobs are kept for one with a GPU."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("workers", sa.Column("on_gpu", sa.Boolean))
    op.add_column("workers", sa.Column("reason", sa.String))
    for table, name in (("workers", "has_unusable_gpu"), ("jobs", "needs_gpu")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
