import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from pathal.core.garbage import collect_garbage_seldom
from tests.support.servers import Postgres

collect_garbage_seldom()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")

# Tests run side by side, and threads that spin while they wait would slow them all.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Each of the hundred processes that tests start would compile all of pathal again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# A developer's own settings must not lead a test to real data.
for _name in ("PATHAL_DATABASE_URL", "PATHAL_BROKER_URL", "PATHAL_PUBLIC_URL", "PATHAL_SMTP_URL"):
    os.environ.pop(_name, None)


def pytest_addoption(parser):
    parser.addoption(
        "--one-database",
        action="store_true",
        help="Tests take turns between SQLite and PostgreSQL, unless marked on_both_databases.",
    )
    parser.addoption("--firefox", action="store_true", help="See `make test-firefox`.")


@pytest.fixture(scope="session", autouse=True)
def _home_of_its_own(tmp_path_factory):
    os.environ["PATHAL_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("PATHAL_TEST_DATA")
    if not folder:
        pytest.skip("PATHAL_TEST_DATA does not name a folder of real slides")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server
