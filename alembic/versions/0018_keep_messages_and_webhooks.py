"""Keep the messages that are to be sent, projects' webhooks, and people's email addresses."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("users", sa.Column("email", sa.String))
    op.add_column(
        "users", sa.Column("wants_reminders", sa.Boolean, nullable=False, server_default=sa.true())
    )
    op.add_column("users", sa.Column("mailed_at", _TIME))
    op.create_table(
        "webhooks",
        sa.Column("project_id", sa.Integer, nullable=False),
        sa.Column("url", sa.String, nullable=False),
        sa.Column("secret", sa.String, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.PrimaryKeyConstraint("project_id", name="pk_webhooks"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_webhooks_project_id"),
    )
    op.create_table(
        "messages",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("public_id", sa.Uuid, nullable=False),
        sa.Column("topic", sa.String(32), nullable=False),
        sa.Column("project_id", sa.Integer),
        sa.Column("user_id", sa.Integer),
        sa.Column("subject_id", sa.Integer),
        sa.Column("facts", sa.JSON, nullable=False),
        sa.Column("happened_at", _TIME, nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", _TIME, nullable=False),
        sa.Column("error", sa.String),
        sa.PrimaryKeyConstraint("id", name="pk_messages"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_messages_project_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_messages_user_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_messages_state_due_at", "messages", ["state", "due_at"])
    op.create_index(
        "ix_messages_project_id_topic_subject_id", "messages", ["project_id", "topic", "subject_id"]
    )
