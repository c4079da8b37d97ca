import pytest

from pathal.core.errors import PathalError
from pathal.core.settings import Settings
from tests.support.commands import on_sqlite_only
from tests.support.stack import environment, run_pathal

RECIPE = "s3://slides is a bucket, which is used through a mount"


@on_sqlite_only
def test_an_import_from_a_bucket_is_told_to_mount_it(lab, folder):
    admin = lab.project().admin
    for places in ({"folder": "s3://slides/2026"}, {"manifest": "s3://slides/cohort.csv"}):
        answer = admin.send("POST", "imports", {"folder": str(folder)} | places)
        assert RECIPE in answer.json()["detail"]


def test_so_are_a_command_and_a_setting():
    done = run_pathal(environment(), "import", "study", "s3://slides/2026", check=False)
    assert RECIPE in done.stderr
    assert "rclone mount" in done.stderr
    for name in ("home", "import_folders"):
        with pytest.raises(PathalError, match=RECIPE):
            Settings(**{name: "s3://slides"})
    assert len(Settings(import_folders="/mnt/s3:/mnt/archive").import_folders) == 2
