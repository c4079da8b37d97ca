"""Record who made each link, and which accounts a project's admin may hold."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_INVITATIONS = """
SELECT event.subject, event.user_id, issuer.is_admin
FROM audit_events AS event LEFT JOIN users AS issuer ON issuer.id = event.user_id
WHERE event.action = 'user.invited' ORDER BY event.id
"""
_FIRST_PROJECT = """
SELECT project_id FROM audit_events
WHERE subject = :subject AND action = 'role.changed' ORDER BY id LIMIT 1
"""
_BIND_LINK = """
UPDATE credentials SET issuer_id = :issuer, project_id = :project
WHERE user_id = :user AND kind = 'invitation'
"""


def upgrade() -> None:
    for table, column in (("users", "vouched_for"), ("memberships", "accepted")):
        op.add_column(
            table, sa.Column(column, sa.Boolean(), nullable=False, server_default=sa.true())
        )
    with op.batch_alter_table("credentials", table_kwargs={"sqlite_autoincrement": True}) as batch:
        for column, parent in (("issuer_id", "users"), ("project_id", "projects")):
            batch.add_column(sa.Column(column, sa.Integer()))
            batch.create_foreign_key(f"fk_credentials_{column}", parent, [column], ["id"])

    connection = op.get_bind()
    last = {event.subject: event for event in connection.execute(sa.text(_INVITATIONS))}
    for subject, event in last.items():
        if event.user_id is not None and not event.is_admin:
            user = {"user": int(subject)}
            project = connection.scalar(sa.text(_FIRST_PROJECT), {"subject": subject})
            connection.execute(
                sa.text("UPDATE users SET vouched_for = false WHERE id = :user"), user
            )
            connection.execute(
                sa.text(_BIND_LINK), user | {"issuer": event.user_id, "project": project}
            )
