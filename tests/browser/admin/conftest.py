import pytest


@pytest.fixture
def manage(open_page):
    return lambda study, screen, **window: open_page(
        study.admin, f"/projects/{study.name}/admin/{screen}", **window
    )
