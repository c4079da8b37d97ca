"""Index what the dashboard and the lists count, and drop patients who were left with no slide."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_WITH_FINDINGS = sa.text("CAST(findings AS VARCHAR) != '[]'")


def upgrade() -> None:
    for table, *columns in (
        ("patients", "project_id", "split"),
        ("slides", "project_id", "state", "stale"),
        ("slides", "project_id", "label_state", "state", "label_source", "label"),
        ("round_slides", "round_id", "row"),
    ):
        op.create_index("_".join(["ix", table, *columns]), table, columns)
    op.create_index(
        "ix_slides_with_findings",
        "slides",
        ["project_id"],
        postgresql_where=_WITH_FINDINGS,
        sqlite_where=_WITH_FINDINGS,
    )
    op.execute("DELETE FROM patients WHERE id NOT IN (SELECT patient_id FROM slides)")
