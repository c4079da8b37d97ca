"""Keep the model's answer about each sealed slide, and where a round's labels came from."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("round_slides", sa.Column("label_source", sa.String(32)))
    op.create_table(
        "sealed_slides",
        sa.Column("slide_id", sa.Uuid, sa.ForeignKey("slides.id"), primary_key=True),
        sa.Column("label", sa.String, nullable=False),
        sa.Column("prediction", sa.String, nullable=False),
        sa.Column("probabilities", sa.JSON(none_as_null=True), nullable=False),
    )
