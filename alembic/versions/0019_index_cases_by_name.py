"""Index a project's cases in the order in which they are listed."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.create_index("ix_cases_project_id_identifier", "cases", ["project_id", "identifier"])
