import json
import threading
import zipfile

import pytest
from sqlalchemy import select

from pathal.core.errors import PathalError
from pathal.core.settings import Settings
from pathal.platform.backup import back_up, restore
from pathal.platform.columns import Base, now
from pathal.platform.database import Database
from pathal.platform.jobs.service import live_workers
from pathal.platform.models.jobs import Worker
from tests.support.images import write_image
from tests.support.lab import Study

pytestmark = pytest.mark.on_both_databases


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


def quietly(*_):
    pass


def every_row(database):
    with database.engine.connect() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in Base.metadata.sorted_tables
        }


def test_a_restored_installation_waits_for_none_of_the_old_workers(database, tmp_path):
    with database.transaction() as session:
        session.add(Worker(name="old-machine:1", seen_at=now()))
    back_up(database, tmp_path / "study.zip", quietly)
    restored = Database(Settings(home=tmp_path / "new"))
    restore(restored, tmp_path / "study.zip", quietly)
    with restored.transaction() as session:
        assert live_workers(session) == 0


def test_a_study_moves_whole_to_the_other_database_and_goes_on(
    flagged, database, open_lab, postgres, tmp_path
):
    study = flagged(double_read_share=0.5)
    reviewer = study.member("reviewer-1", "reviewer")
    region = {"points": [[0, 0], [9.5, 0], [9, 9]], "note": "Grüße"}
    reviewer.answer(reviewer.next(), "low", regions=[region])
    in_review = reviewer.next("review")
    reviewer.answer(in_review, "low")
    study.admin.post("reader-studies", slides_per_group=1, readers=1, admins_read=True)
    back_up(database, tmp_path / "study.zip", quietly)
    assert (tmp_path / "study.zip").stat().st_mode & 0o077 == 0

    other_kind = None if database.settings.database_url else postgres.new_database()
    restored = Database.open(Settings(home=tmp_path / "new home", database_url=other_kind))
    restore(restored, tmp_path / "study.zip", quietly)
    assert every_row(restored) == every_row(database)

    again = Study(open_lab(restored), "study")
    reviewer.http = again.lab.http
    assert reviewer.get(f"/assignments/{in_review['id']}/evidence")["training"]["loss_trace"]
    reviewer.rule(in_review, "confirm")
    assert again.run_round()["number"] == 2


def test_a_backup_taken_while_readers_grade_is_of_one_instant(queued, database, open_lab, tmp_path):
    study = queued(count=30)
    grading = threading.Thread(target=study.grade_queue, args=[study.member("reader-1")])
    grading.start()
    while not study.admin.items("readings"):
        pass
    back_up(database, tmp_path / "study.zip", quietly)
    grading.join()

    restored = Database.open(Settings(home=tmp_path / "new"))
    restore(restored, tmp_path / "study.zip", quietly)
    admin = Study(open_lab(restored), "study").admin
    readings = len(admin.items("readings"))
    assert readings == len(admin.items("labels")) == len(admin.items("audit", action="reading"))
    assert readings == 30 - len(admin.items("queue"))


def test_uploaded_slides_follow_the_data_folder(lab, folder, database, open_lab, tmp_path):
    study = lab.project()
    write_image(folder / "a.png", 0, seed=0)
    headers, image = {"X-File-Name": "a.png"}, (folder / "a.png").read_bytes()
    study.import_folder(study.admin.send("POST", "uploads", None, headers, image).json()["folder"])
    back_up(database, tmp_path / "study.zip", quietly)

    restored = Database.open(Settings(home=tmp_path / "new"))
    restore(restored, tmp_path / "study.zip", quietly)
    again = Study(open_lab(restored), "study")
    [slide_id] = again.slides()
    assert again.slide({"slide_id": slide_id})["path"] == str(tmp_path / "new/uploads/1/a.png")
    assert again.admin.get(f"/slides/{slide_id}/pyramid")["width"] == 32


def test_a_restore_that_cannot_be_whole_is_refused_and_harms_nothing(
    lab, database, settings, tmp_path
):
    lab.project()
    good = tmp_path / "good.zip"
    back_up(database, good, quietly)
    before = every_row(database)
    with pytest.raises(PathalError, match="already holds data"):
        restore(database, good, quietly)
    assert every_row(database) == before

    def altered(**changes):
        with zipfile.ZipFile(good) as source, zipfile.ZipFile(tmp_path / "bad.zip", "w") as target:
            for name in source.namelist():
                content = source.read(name)
                if name == "backup.json":
                    content = json.dumps(json.loads(content) | changes)
                target.writestr(name, content)
        return tmp_path / "bad.zip"

    empty = Database.open(Settings(home=tmp_path / "new"))
    rows = {name: len(found) + (name == "users") for name, found in before.items()}
    for changes, cause in [
        ({"format_version": 99}, "newer pathal"),
        ({"database_format": "9999"}, "newer pathal"),
        ({"rows": rows}, "rows of users are missing"),
    ]:
        with pytest.raises(PathalError, match=cause):
            restore(empty, altered(**changes), quietly)
    (tmp_path / "cut.zip").write_bytes(good.read_bytes()[:-99])
    with pytest.raises(PathalError, match="damaged"):
        restore(empty, tmp_path / "cut.zip", quietly)
    restore(empty, good, quietly)
    assert every_row(empty) == before
