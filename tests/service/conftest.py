"""The real application on each database. Jobs run in the test's own process, when it asks."""

from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from pathal.api.app import create_app
from pathal.core.settings import Settings
from pathal.platform.database import Database
from pathal_worker.tasks.workers import do_next_job
from tests.support.images import write_cohort
from tests.support.lab import Lab


@pytest.fixture(scope="session")
def features_folder(tmp_path_factory):
    """Shared, so that each image is encoded once."""
    return tmp_path_factory.mktemp("features")


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path, features_folder):
    on_postgres = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    home = tmp_path / "home"
    home.mkdir()
    (home / "features").symlink_to(features_folder)
    return Settings(home=home, database_url=url, import_folders=[tmp_path / "slides"])


@pytest.fixture
def database(settings):
    database = Database.open(settings)
    yield database
    database.engine.dispose()


@pytest.fixture
def open_lab():
    with ExitStack() as opened:

        def open_(database):
            def work():
                while do_next_job(database):
                    pass

            opened.callback(database.engine.dispose)
            return Lab(database, opened.enter_context(TestClient(create_app(database))), work)

        yield open_


@pytest.fixture
def lab(open_lab, database):
    return open_lab(database)


@pytest.fixture
def folder(settings):
    [folder] = settings.import_folders
    folder.mkdir()
    return folder


@pytest.fixture
def rows(folder):
    return write_cohort(folder)


@pytest.fixture
def queued(lab, folder):
    """A project whose first round has queued every one of `count` slides."""

    def make(count=6, **options):
        study = lab.project(test_share=0, **options)
        study.import_rows(folder, write_cohort(folder, count))
        study.run_round(informative=count)
        return study

    return make


@pytest.fixture
def flagged(lab, folder, rows):
    """A project whose round has flagged three labels. Its first three labels are wrong."""

    def make(**options):
        study = lab.project(**{"test_share": 0} | options)
        wrong = {"low": "high", "middle": "low", "high": "low"}
        planted = [row | {"truth": row["label"], "label": wrong[row["label"]]} for row in rows[:3]]
        study.import_rows(folder, planted + rows[3:], labelled=45)
        study.run_round(informative=4, confident=3, noisy=3, curriculum=False)
        return study

    return make
