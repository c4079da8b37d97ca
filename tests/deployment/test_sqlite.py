import sqlite3

from pathal.cli.checks import examine
from pathal.core.settings import Settings


def test_an_sqlite_that_is_too_old_fails_the_doctor_and_gets_no_database(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    [finding] = examine(Settings(home=tmp_path), ["database"])
    assert finding.fix
    assert "needs 3.35 or later" in finding.detail
    assert not list(tmp_path.iterdir())
