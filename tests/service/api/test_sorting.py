import pytest

pytestmark = pytest.mark.on_both_databases

LISTS = (
    *("slides", "labels", "patients", "readings", "queue", "pseudo-labels", "noisy-pool"),
    *("reviews", "rounds/1/slides", "jobs", "members", "audit"),
)


def sortable_fields(caller, path):
    status, detail = caller.refusal("GET", path, sort="nothing")
    assert status == 422
    return detail.removeprefix("This list can be sorted by ").removesuffix(".").split(", ")


def test_every_list_sorts_by_each_of_its_fields_and_keeps_its_rows(flagged):
    admin = flagged().admin
    for path in LISTS:
        unsorted = sorted(map(str, admin.items(path)))
        for field in sortable_fields(admin, path):
            rows = admin.items(path, sort=f"-{field}")
            assert sorted(map(str, rows)) == unsorted
            numbers = [row[field] for row in rows if isinstance(row[field], int | float)]
            assert [row[field] for row in rows[: len(numbers)]] == sorted(numbers, reverse=True)


@pytest.mark.parametrize("field", ["site", "-label", "model_confidence"])
def test_pages_of_a_sorted_list_hold_each_row_once(flagged, field):
    admin = flagged().admin
    pages = [admin.get("slides", sort=field, offset=at, limit=7) for at in range(0, 60, 7)]
    assert [row for page in pages for row in page["items"]] == admin.items("slides", sort=field)


def test_a_reader_cannot_sort_by_what_is_hidden_from_them(queued):
    reader = queued().member("reader-1")
    assert sortable_fields(reader, "slides") == ["id"]
    assert not {"file", "patient", "purpose"} & set(sortable_fields(reader, "readings"))
