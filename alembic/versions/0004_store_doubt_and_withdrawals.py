"""Take a flag's rank and doubt out of its sentence, and record what is known of a round's model."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_REASON = re.compile(r"Number (\d+) by doubt: (?:the chance .* at (\d+)%)?")


def upgrade() -> None:
    op.add_column("rounds", sa.Column("model_format", sa.Integer))
    op.add_column("rounds", sa.Column("model_sha256", sa.String))
    op.add_column("rounds", sa.Column("model_withdrawn_at", sa.DateTime(timezone=True)))
    op.execute("UPDATE rounds SET model_format = 1 WHERE folder IS NOT NULL")

    op.add_column("round_slides", sa.Column("doubt", sa.Double))
    op.add_column("pool_entries", sa.Column("rank", sa.Integer))
    connection = op.get_bind()
    set_rank = sa.text("UPDATE pool_entries SET rank = :rank WHERE id = :id")
    set_doubt = sa.text(
        "UPDATE round_slides SET doubt = :doubt WHERE (round_id, slide_id) = "
        "(SELECT round_id, slide_id FROM pool_entries WHERE id = :id)"
    )
    for stay_id, reason in connection.execute(sa.text("SELECT id, reason FROM pool_entries")).all():
        [(rank, percent)] = _REASON.findall(reason)
        connection.execute(set_rank, {"id": stay_id, "rank": int(rank)})
        if percent:
            connection.execute(set_doubt, {"id": stay_id, "doubt": int(percent) / 100})
    with op.batch_alter_table("pool_entries", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("rank", nullable=False)
        table.drop_column("reason")
