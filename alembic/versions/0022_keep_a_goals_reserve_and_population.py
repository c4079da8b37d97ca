"""Keep the slides that a goal has next in line, and a sample's population in its own row."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"

_PLACES = """
    SELECT coalesce(r.row, -1), i.class_id, i.chance FROM sample_items i
    LEFT JOIN round_slides r ON r.round_id = :round_id AND r.slide_id = i.slide_id
    WHERE i.sample_id = :id ORDER BY i.place"""


def upgrade() -> None:
    op.add_column("goals", sa.Column("writes", sa.Integer, nullable=False, server_default="0"))
    op.add_column("goals", sa.Column("reserve", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("samples", sa.Column("places", sa.JSON))
    _gather_places()
    op.drop_column("sample_items", "drawn")
    op.drop_column("sample_items", "chance")
    op.create_index("ix_readings_project_id_created_at", "readings", ["project_id", "created_at"])
    op.create_index(
        "ix_queue_entries_project_id_reason_created_at",
        "queue_entries",
        ["project_id", "reason", "created_at"],
    )


def _gather_places() -> None:
    run = op.get_bind().execute
    samples = sa.table("samples", sa.column("id"), sa.column("places", sa.JSON))
    for sample in run(sa.text("SELECT id, round_id FROM samples WHERE kind = 'goal'")).all():
        found = run(sa.text(_PLACES), sample._asdict()).all()
        names = enumerate(("row", "class_id", "chance"))
        places = {name: [each[at] for each in found] for at, name in names}
        run(samples.update().where(samples.c.id == sample.id).values(places=places))
    op.execute("DELETE FROM sample_items WHERE NOT drawn")
