"""Chromium against the lab's deployment: PostgreSQL, Redis, a server and a Celery worker."""

from itertools import count

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import programs
from tests.support.images import write_cohort
from tests.support.lab import PASSWORD
from tests.support.servers import Redis
from tests.support.stack import running_stack

# Workers give way to every other process, so on a busy machine a small job can take a minute.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)

_project_numbers = count(1)


@pytest.fixture(scope="session")
def stack(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    with (
        Redis(folder) as broker,
        running_stack(folder, database_url=postgres.new_database(), broker_url=broker.url) as stack,
    ):
        yield stack


@pytest.fixture(autouse=True)
def _idle_worker(stack):
    """Tests share the worker, so one that fails half way must not hold up the rest."""
    yield
    stack.leave_worker_idle()


@pytest.fixture(scope="session")
def images(stack):
    """Sixty small images in three ordered classes: their folder, and a row for each."""
    folder = stack.slides / "images"
    return folder, write_cohort(folder)


@pytest.fixture(scope="session")
def biopsies(stack):
    """Twenty-four synthetic whole slides with Gleason scores: their folder, and a row for each."""
    from pathal_worker.synthetic.biopsies import write_biopsies

    folder = stack.slides / "biopsies"
    return folder, [
        {"file": each.file, "patient": each.patient, "site": each.site, "label": each.gleason}
        for each in write_biopsies(folder, patients=6, seed=0)
    ]


@pytest.fixture
def new_study(stack):
    """Takes what `Lab.project` does. Tests share the stack, so each gets a project of its own."""
    return lambda **options: stack.project(f"study-{next(_project_numbers)}", **options)


@pytest.fixture(scope="module")
def browser(pytestconfig):
    with sync_playwright() as playwright:
        if pytestconfig.getoption("--firefox"):
            assert programs.firefox(), "Firefox is not installed. `make test-firefox` installs it."
            # This channel speaks WebDriver BiDi, and so drives a Firefox that is not Playwright's.
            launched = playwright.firefox.launch(
                channel="moz-firefox", executable_path=programs.firefox()
            )
        else:
            assert programs.chromium(), "Chromium is not installed. `make test` installs it."
            launched = playwright.chromium.launch(
                executable_path=programs.chromium(), args=programs.QUIET_CHROMIUM
            )
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser, stack):
    """A page in a browser of its own, signed in as the caller if one is given.

    The test fails if a page throws, or asks another host for anything.
    """
    contexts, faults = [], []

    def check_host(request):
        if not request.url.startswith((stack.url, "data:", "blob:")):
            faults.append(f"It asked for {request.url}")

    def open_(caller=None, path="/", viewport=(1366, 768)):
        size = {"width": viewport[0], "height": viewport[1]}
        context = browser.new_context(base_url=stack.url, viewport=size)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", check_host)
        context.on("weberror", lambda fault: faults.append(fault.error))
        if caller:
            credentials = {"name": caller.name, "password": PASSWORD}
            assert context.request.post("/api/v1/session", data=credentials).ok
        page = context.new_page()
        page.goto(path)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not faults
