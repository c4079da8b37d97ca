"""Store a slide's stain and other manifest columns, and let a slide have features and no image."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("slides", sa.Column("stain", sa.String))
    op.add_column("slides", sa.Column("stated_companion", sa.Boolean))
    op.add_column(
        "slides", sa.Column("has_image", sa.Boolean, nullable=False, server_default=sa.true())
    )
    op.create_index("ix_slides_project_id_has_image", "slides", ["project_id", "has_image"])
    op.add_column(
        "projects", sa.Column("feature_columns", sa.JSON, nullable=False, server_default="[]")
    )
    op.create_table(
        "kept_cells",
        sa.Column("slide_id", sa.Uuid, nullable=False),
        sa.Column("heading", sa.String, nullable=False),
        sa.Column("project_id", sa.Integer, nullable=False),
        sa.Column("value", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("slide_id", "heading", name="pk_kept_cells"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_kept_cells_slide_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_kept_cells_project_id"),
    )
    op.create_index("ix_kept_cells_project_id_heading", "kept_cells", ["project_id", "heading"])
