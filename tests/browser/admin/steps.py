"""Finding and pressing things on the admin's screens."""

from playwright.sync_api import expect

MARKUP = '<img src="x" onerror="alert(1)">'
SETS = {"informative": 6, "confident": 3, "noisy": 2}


def rows_of(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def go_to(page, place):
    """Through the side navigation, and then a tab if the place is like "Rounds → Map"."""
    section, _, tab = place.partition(" → ")
    page.get_by_role("navigation", name="Manage").get_by_text(section, exact=True).click()
    if tab:
        page.get_by_role("navigation", name=f"Tabs of {section}").get_by_text(tab).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(tab or section)


def come_back(page):
    """As on a return to its tab, the page asks at once for what it would ask for within seconds."""
    page.evaluate("window.dispatchEvent(new Event('visibilitychange'))")


def open_folder(page, stack, name):
    press(page, str(stack.slides))
    press(page, name)


def download(page, start):
    with page.expect_download() as saved:
        start()
    return saved.value
