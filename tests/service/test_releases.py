"""What a release stored opens whole in every later one.

Each file in releases/ is a backup of one small synthetic study, made by the release that it is
named after. Restoring it fills the tables of that release's format, and then migrates them.
"""

import json
import zipfile
from pathlib import Path

import pytest
from sqlalchemy import select

from pathal.operations.backup import restore
from pathal.tables import metadata
from pathal_worker.learning.model import load_model
from tests.support.lab import Study

BACKUPS = sorted(Path(__file__).with_name("releases").glob("*.zip"))


@pytest.fixture
def features_folder(tmp_path):
    (tmp_path / "features").mkdir()
    return tmp_path / "features"


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda backup: backup.stem)
def test_a_study_from_a_release_opens_and_goes_on(backup, database, open_lab):
    restore(database, backup, lambda *_: None)
    with zipfile.ZipFile(backup) as archive, database.engine.connect() as connection:
        for name, count in json.loads(archive.read("backup.json"))["rows"].items():
            table = metadata.tables[name]
            assert len(connection.execute(select(table)).all()) == count  # Every value is read.

    study = Study(open_lab(database), "study")
    [review] = study.admin.items("reviews")
    reviewed = study.slide(review)
    assert (reviewed["label"], reviewed["source"]) == (review["label"], "review")
    assert reviewed["model"]["attention"]
    models = list(database.settings.rounds_folder.rglob("model.safetensors"))
    assert [load_model(path).scheme.classes for path in models] == [("low", "middle", "high")] * 2
    assert study.run_round()["has_model"]
