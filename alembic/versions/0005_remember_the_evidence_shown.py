"""Remember which readings a reviewer was shown, and free the labels of withdrawn flags."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("assignments", sa.Column("shown_reading_ids", sa.JSON(none_as_null=True)))
    op.execute(
        """
        UPDATE pool_entries
        SET exited_at = CURRENT_TIMESTAMP, exit_reason = 'return-original', exit_round = (
            SELECT max(number) FROM rounds
            WHERE rounds.project_id = pool_entries.project_id AND metrics IS NOT NULL
        )
        WHERE exited_at IS NULL AND slide_id NOT IN (
            SELECT slide_id FROM queue_entries WHERE purpose = 'review' AND state = 'open'
        )
        """
    )
