"""The real application on each database. Jobs run in the test's own process, when it asks."""

import shutil
from contextlib import ExitStack
from zlib import crc32

import pytest
from fastapi.testclient import TestClient

from pathal.api.app import create_app
from pathal.core.settings import Settings
from pathal.platform.database import Database
from pathal_worker.tasks.workers import do_next_job
from tests.support.images import write_cohort
from tests.support.lab import Lab

DATABASES = ["sqlite", "postgresql"]


def pytest_collection_modifyitems(config, items):
    """With --one-database, a test's name decides which it gets, so that every run is the same."""

    def is_spared(item):
        database = getattr(item, "callspec", None) and item.callspec.params.get("settings")
        if database not in DATABASES or item.get_closest_marker("on_both_databases"):
            return False
        if any("settings" in mark.args[0] for mark in item.iter_markers("parametrize")):
            return False
        return database != DATABASES[crc32(item.originalname.encode()) % 2]

    if config.getoption("--one-database"):
        config.hook.pytest_deselected(items=list(filter(is_spared, items)))
        items[:] = [item for item in items if not is_spared(item)]


@pytest.fixture(scope="session")
def features_folder(tmp_path_factory):
    """Shared, so that each image is encoded once."""
    return tmp_path_factory.mktemp("features")


@pytest.fixture(scope="session")
def migrated_file(tmp_path_factory):
    home = tmp_path_factory.mktemp("migrated")
    Database.open(Settings(home=home)).engine.dispose()
    return home / "pathal.db"


@pytest.fixture(scope="session")
def migrated_url(postgres):
    url = postgres.new_database()
    Database.open(Settings(database_url=url)).engine.dispose()
    return url


@pytest.fixture(params=DATABASES)
def settings(request, tmp_path, features_folder):
    """The database is empty, unless the test also asks for `database`: copying beats migrating."""
    home, url, get = tmp_path / "home", None, request.getfixturevalue
    home.mkdir()
    migrated = "database" in request.fixturenames
    if request.param == "postgresql":
        url = get("postgres").new_database(get("migrated_url") if migrated else "template1")
    elif migrated:
        shutil.copy(get("migrated_file"), home)
    (home / "features").symlink_to(features_folder)
    return Settings(home=home, database_url=url, import_folders=[tmp_path / "slides"])


@pytest.fixture(scope="session")
def compiled():
    """For each kind of database, a dialect and the statements that it has compiled."""
    return {}


@pytest.fixture
def database(settings, compiled):
    database = Database.open(settings)
    engine = database.engine
    # A new engine would compile every statement again, which is a sixth of a test's time.
    engine.dialect, statements = compiled.setdefault(engine.name, (engine.dialect, {}))
    engine.update_execution_options(compiled_cache=statements)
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
