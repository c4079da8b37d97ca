import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathal.core.errors import PathalError
from pathal.sources.manifests.tables import parse_number, read_table

HEADER = ["file", "patient", "note"]
cell = st.text('abXY019éüßµ ,;|"+-_', min_size=1, max_size=10).map(str.strip).filter(bool)
rows = st.lists(st.lists(cell, min_size=3, max_size=3), min_size=1, max_size=6)
above = st.sampled_from([[], [["Biopsies, 2024"]], [["File:", "list.csv"], [], ["Exported"]]])


def cells_of(path, **options):
    table = read_table(path, ["file", "patient"], **options)
    return [table.header, *(row.cells for row in table.rows)]


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for title, content in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in content:
            sheet.append(row)
    workbook.save(path)
    return workbook


@given(
    rows,
    above,
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_text_reads_alike_however_it_was_saved(
    tmp_path_factory, rows, above, separator, encoding, newline, quoting
):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerows([*above, HEADER, [], *rows, ["", "", ""]])
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert cells_of(path) == [HEADER, *rows]


@given(rows, above)
def test_a_workbook_reads_as_its_text_would(tmp_path_factory, rows, above):
    path = tmp_path_factory.getbasetemp() / "table.xlsx"
    save_workbook(path, Notes=[["Read me"]], Slides=[*above, HEADER, [], *rows])
    assert cells_of(path) == [HEADER, *rows]


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    (tmp_path / "t.csv").write_text('Title\n\nfile,note\na,"two\nlines"\n\nfile,note\nb\n')
    table = read_table(tmp_path / "t.csv", ["file"])
    assert list(table.rows) == [(4, ["a", "two\nlines"]), (7, ["b", ""])]


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    path = tmp_path / "t.xlsx"
    workbook = save_workbook(path, Slides=[HEADER, [7, 42, 0.25], [8.0, None, "007"]])
    workbook["Slides"]["B2"].number_format = "00000"
    workbook["Slides"].merge_cells("B2:B3")
    workbook["Slides"]["XFD1048576"].number_format = "0.0"
    workbook.save(path)
    assert cells_of(path)[1:] == [["7", "00042", "0.25"], ["8", "00042", "007"]]


def test_two_sheets_of_slides_need_a_choice(tmp_path):
    path = tmp_path / "t.xlsx"
    save_workbook(path, Old=[HEADER, ["a"]], New=[HEADER[:2], ["b", "1"]])
    with pytest.raises(PathalError, match=r"(?s)Old, New.*--sheet"):
        cells_of(path)
    assert cells_of(path, sheet="new")[1] == ["b", "1"]


def test_a_rare_sign_in_utf_8_is_not_read_as_windows_text(tmp_path):
    names = ["µ" if row == 200 else "3+4" for row in range(400)]
    text = "file;patient\n" + "".join(f"a_{row}.svs;{name}\n" for row, name in enumerate(names))
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    assert [cells[1] for cells in cells_of(tmp_path / "t.csv")[1:]] == names


def test_another_encoding_can_be_named(tmp_path):
    (tmp_path / "t.csv").write_text("file,patient\na,Пациент\n", encoding="cp1251")
    assert cells_of(tmp_path / "t.csv", encoding="windows-1251")[1] == ["a", "Пациент"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b'file,patient\na,"1\nb,2\n', "Row 2 .* quotation mark"),
        ("t.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x81", "not text"),
        ("t.xlsx", b"file\na", "not an xlsx workbook"),
        ("t.xls", b"\xd0\xcf", "Save t.xls as xlsx"),
    ],
)
def test_a_broken_file_names_its_fault(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PathalError, match=message):
        cells_of(tmp_path / name)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_decimal_comma_is_a_decimal_point(number):
    assert parse_number(repr(number).replace(".", ",")) == number


@pytest.mark.parametrize("text", ["", "nan", "inf", "1.234,5", "high"])
def test_other_text_is_not_a_number(text):
    with pytest.raises(PathalError, match="not a number"):
        parse_number(text)
