"""Record when a project was archived, and when it was deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    for name in ("archived_at", "deleted_at"):
        op.add_column("projects", sa.Column(name, sa.DateTime(timezone=True)))
