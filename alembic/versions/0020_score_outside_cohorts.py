"""Keep a predicted slide's given label, and which slides are unlike a model's training set."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("round_slides", sa.Column("unlike_training", sa.Boolean))
    op.add_column("predictions", sa.Column("unlike_training", sa.Boolean))
    op.add_column("predictions", sa.Column("label", sa.String))
    op.add_column("predictions", sa.Column("groups", sa.JSON(none_as_null=True)))
