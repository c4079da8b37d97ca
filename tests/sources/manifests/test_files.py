import pytest

from pathal.core.errors import PathalError
from pathal.sources.manifests import read_cohort
from pathal.sources.manifests.files import FileFinder


@pytest.fixture
def finder(tmp_path, touch):
    touch("one/S24.01.svs", "one/twin.svs", "two/twin.svs", "e\u0301.ome.tif", "series/1.dcm")
    return FileFinder(tmp_path)


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("one/S24.01.svs", "one/S24.01.svs"),
        ("S24.01", "one/S24.01.svs"),
        ("s24.01.SVS", "one/S24.01.svs"),
        (r".\two\twin.svs", "two/twin.svs"),
        (r'"D:\Scans\two\twin.svs"', "two/twin.svs"),
        ("/mnt/elsewhere/one/twin", "one/twin.svs"),
        ("é", "e\u0301.ome.tif"),
        ("series", "series/1.dcm"),
    ],
)
def test_a_row_finds_its_slide_however_the_path_is_written(finder, written, found):
    assert finder.find(written) == found


@pytest.mark.parametrize("written", ["three/S24.01.svs", "S24.02", "S24", "x" * 5000, "."])
def test_a_row_never_takes_another_slide(finder, written):
    with pytest.raises(PathalError, match="No such slide"):
        finder.find(written)


def test_a_row_with_the_wrong_folder_is_told_where_a_slide_of_its_name_is(finder):
    with pytest.raises(PathalError, match=r"If one/S24.01.svs is meant"):
        finder.find(r"D:\scans\S24.01.svs")


def test_a_name_that_fits_two_slides_is_refused(finder):
    with pytest.raises(PathalError, match=r"one/twin.svs and two/twin.svs"):
        finder.find("twin")


def test_rows_that_leave_the_folder_can_be_told(tmp_path, touch):
    touch("slides/in.svs", "out.svs", "linked.svs")
    folder = tmp_path / "slides"
    (folder / "link.svs").symlink_to(tmp_path / "linked.svs")
    (folder / "m.csv").write_text(f"file\n{folder}/in.svs\n../out.svs\nlink.svs\n")
    entries = read_cohort(None, folder / "m.csv", None).entries
    assert {entry.file: entry.path.is_relative_to(folder) for entry in entries} == {
        "in.svs": True,
        "../out.svs": False,
        "link.svs": False,
    }
