"""Finding and pressing things on the admin's screens."""

MARKUP = '<img src="x" onerror="alert(1)">'
SETS = {"informative": 6, "confident": 3, "noisy": 2}


def rows_of(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def open_folder(page, stack, name):
    press(page, str(stack.slides))
    press(page, name)


def download(page, start):
    with page.expect_download() as saved:
        start()
    return saved.value
