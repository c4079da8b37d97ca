import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from pathal.core.errors import PathalError
from pathal.core.settings import Settings
from pathal.platform.columns import Base
from pathal.platform.database import Database
from pathal.platform.migrating import FORMATS
from tests.support.commands import on_sqlite_only
from tests.support.servers import free_port

pytestmark = pytest.mark.on_both_databases


def test_the_migrations_give_the_tables_of_the_models(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


@on_sqlite_only
def test_no_table_reuses_an_id_and_foreign_keys_hold_after_a_migration(database):
    with database.engine.connect() as connection:
        made = dict(connection.execute(text("SELECT name, sql FROM sqlite_master")).all())
        assert connection.scalar(text("PRAGMA foreign_keys"))
    counted = [
        table for table in Base.metadata.sorted_tables if table.autoincrement_column is not None
    ]
    # A batch migration needs table_kwargs={"sqlite_autoincrement": True} to keep it.
    reusing = [table.name for table in counted if "AUTOINCREMENT" not in made[table.name]]
    assert reusing == ["audit_events"]  # Whose rows cannot be deleted.


@on_sqlite_only
def test_the_newest_format_is_the_one_that_alembic_makes(database):
    with database.engine.connect() as connection:
        assert MigrationContext.configure(connection).get_current_revision() == FORMATS[-1]


def test_a_database_from_a_newer_release_is_refused(database, settings):
    with database.transaction() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(PathalError, match="newer pathal"):
        Database.open(settings)


@pytest.mark.parametrize(
    "change", ["UPDATE audit_events SET action = ''", "DELETE FROM audit_events"]
)
def test_the_database_refuses_to_alter_the_audit_log(lab, database, change):
    lab.project()
    with pytest.raises(DBAPIError, match="cannot be changed"), database.transaction() as session:
        session.execute(text(change))


def test_the_audit_log_tells_what_happened_without_naming_files_or_patients(flagged):
    study = flagged()
    reviewer = study.member("reviewer-1", "reviewer")
    assignment = reviewer.next("review")
    reviewer.get(f"/slides/{assignment['slide_id']}/pyramid")
    reviewer.answer(assignment, "low")
    reviewer.rule(assignment, "confirm")
    study.admin.call("PATCH", "options", {"test_share": 0.3})
    study.admin.send("GET", "labels", download="csv")
    events = study.admin.items("audit")
    assert [(event["user"], event["action"]) for event in events[:6]] == [
        ("admin", "export"),
        ("admin", "project.changed"),
        ("reviewer-1", "verdict"),
        ("reviewer-1", "reading"),
        ("reviewer-1", "slide.viewed"),
        (None, "role.changed"),
    ]
    assert not any(secret in str(events) for secret in ("slide-0", "MRN"))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://host/database", "must look like"),
        ("not a url", "must look like"),
        ("postgresql://pathal:hunter2@127.0.0.1:{port}/pathal", "Cannot open the database"),
    ],
)
def test_a_wrong_address_is_explained_without_its_password(tmp_path, url, cause):
    with pytest.raises(PathalError, match=cause) as refusal:
        Database.open(Settings(home=tmp_path, database_url=url.format(port=free_port())))
    assert "hunter2" not in str(refusal.value)
