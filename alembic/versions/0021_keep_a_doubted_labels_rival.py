"""Record the class that a round would put in a label's place."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.add_column("round_slides", sa.Column("rival", sa.String()))
