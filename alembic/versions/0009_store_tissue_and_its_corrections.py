"""Store what was left out of each slide's tissue, and the corrections that admins paint."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("slides", sa.Column("tissue_mm2", sa.Double))
    op.add_column("slides", sa.Column("doubt", sa.Double))
    op.add_column("slides", sa.Column("left_out", sa.JSON, nullable=False, server_default="{}"))
    op.create_index("ix_slides_project_id_doubt_file", "slides", ["project_id", "doubt", "file"])
    op.create_table(
        "tissue_corrections",
        sa.Column("slide_id", sa.Uuid, nullable=False),
        sa.Column("content_hash", sa.String, nullable=False),
        sa.Column("strokes", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("slide_id", name="pk_tissue_corrections"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_tissue_corrections_slide_id"),
    )
