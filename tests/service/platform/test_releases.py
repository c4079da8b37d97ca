"""What a release stored opens whole in every later one.

Each zip file in releases/ is a backup of a small synthetic study, with a row in every table. The
JSON file beside it has the lists that its release gave for that study. Restoring a backup fills
the tables of its own format, and then migrates them.
"""

import json
import zipfile
from pathlib import Path

import pytest
from sqlalchemy import select

from pathal.platform.backup import restore
from pathal.platform.columns import Base
from pathal_worker.learning.model import load_model
from tests.support.lab import Study

pytestmark = pytest.mark.on_both_databases

RELEASES = Path(__file__).parents[1] / "releases"
BACKUPS = sorted(RELEASES.glob("*.zip"))
BECAME_SAMPLES = ("spot_checks", "spot_check_slides")


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda backup: backup.stem)
def test_a_study_from_a_release_opens_and_goes_on(backup, database, open_lab):
    restore(database, backup, lambda *_: None)
    with zipfile.ZipFile(backup) as archive, database.engine.connect() as connection:
        rows = json.loads(archive.read("backup.json"))["rows"]
        for name, count in rows.items():
            if name in BECAME_SAMPLES:
                continue
            table = Base.metadata.tables[name]
            # Every value is read. A slide whose patient was not recorded gets one of its own.
            gained = (backup.stem, name) == ("0.1.0", "patients")
            assert len(connection.execute(select(table)).all()) == count + gained

    study = Study(open_lab(database), "study")
    checks = study.admin.items("spot-checks")
    drawn = sum(each["unanswered"] + each["errors"]["of"] for each in checks)
    assert [len(checks), drawn] == [rows[name] for name in BECAME_SAMPLES]
    review = next(each for each in study.admin.items("reviews") if each["label"])
    reviewed = study.slide(review)
    assert (reviewed["label"], reviewed["source"]) == (review["label"], "review")
    assert reviewed["model"]["attention"]
    models = list(database.settings.rounds_folder.rglob("model.safetensors"))
    assert {load_model(path).scheme.classes for path in models} == {("low", "middle", "high")}
    assert study.run_round()["has_model"]


def without_new_fields(now, before):
    if isinstance(now, dict) and isinstance(before, dict):
        return {name: without_new_fields(now[name], own) for name, own in before.items()}
    return now


def to_4(text):
    return round(float(text), 4)


def test_every_list_of_a_release_is_the_same_after_the_upgrade(database, open_lab):
    restore(database, RELEASES / "0.1.0.zip", lambda *_: None)
    study = Study(open_lab(database), "study")
    # Release 0.1 set it aside when a manifest gave it to a test patient, but left it on its side.
    moved = study.by_file()["slide-029.png"]
    assert (moved["split"], moved["state"]) == ("test", "unusable")

    for path, rows in json.loads((RELEASES / "0.1.0.json").read_text()).items():
        now = study.admin.items(path)
        if path == "spot-checks":  # Release 0.1 took Wilson's z as 1.96, and not 1.95996.
            rows, now = (json.loads(json.dumps(own), parse_float=to_4) for own in (rows, now))
        if path == "patients":
            now.remove(
                next(each for each in now if each["split"] == "test" and not each["patient"])
            )
        for before, after in zip(rows, now, strict=True):
            may_differ = set()
            if before.get("file") == moved["file"]:
                may_differ = {"patient", "split"}
            elif path == "patients" and before["patient"] == "MRN-0009":
                may_differ = {"slides", "labelled"}
            kept = {name: before[name] for name in before.keys() - may_differ}
            assert without_new_fields(after, kept) == kept

    study.admin.call("PATCH", f"/slides/{moved['id']}", {"override": None})
    study.wait_for_encoding()
    assert study.by_file()["slide-029.png"]["state"] == "unusable"
