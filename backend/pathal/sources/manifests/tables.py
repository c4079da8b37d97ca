"""CSV, TSV and xlsx files as spreadsheets save them, read as rows of text."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from pathal.core.errors import PathalError

MAX_TEXT_BYTES = 2 * 2**30
MAX_ROWS_ABOVE_HEADER = 50
SEPARATORS = ",;\t|"
# What spreadsheets write. Among every code page, a few accents are too little to go on.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a"))
_TEXT_FORMULA = re.compile(r'="(.*)"')


class Row(NamedTuple):
    number: int
    """As a spreadsheet shows it, from 1."""
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: Iterator[Row]
    """Read once. No row is empty or shorter than the header; a longer one has stray cells."""


def heading_key(heading: str) -> str:
    """Make `Slide ID`, `slide_id` and `SlideID` equal."""
    return re.sub(r"[\s_.#-]", "", heading.casefold())


def parse_number(text: str) -> float:
    """Read a finite number with a decimal point or a decimal comma."""
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise PathalError(f"'{text}' is not a number.")
    return number


def read_table(
    path: Path, headings: Collection[str], *, sheet: str | None = None, encoding: str | None = None
) -> Sheet:
    """Read the table whose header has the most of `headings`.

    The header also settles the separator or the sheet, and how many title rows to pass over.
    """
    is_workbook = path.suffix.casefold() in {".xlsx", ".xlsm"}
    try:
        readings = _read_sheets(path, sheet) if is_workbook else _split_text(path, encoding)
    except OSError as error:
        raise PathalError(f"Cannot read {path}: {error.strerror}.") from error
    wanted = set(map(heading_key, headings))
    tables = {name: _find_header(rows, wanted) for name, rows in readings.items()}

    def fit(name: str) -> tuple[int, int]:
        header = tables[name].header
        return _count_known(header, wanted), 0 if is_workbook else len(header)

    best = max(tables, key=fit, default="")
    if not tables or not tables[best].header:
        raise PathalError(f"{path.name} is empty. It needs a header and a row for each slide.")
    # One known word may be chance, as on a sheet of notes.
    rivals = [name for name in tables if fit(name)[0] >= min(2, fit(best)[0])]
    if is_workbook and len(rivals) > 1 and fit(best)[0]:
        raise PathalError(
            f"The sheets {', '.join(rivals)} of {path.name} all list slides. "
            "Name one in the options.",
            hint="That is --sheet.",
        )
    return tables[best]


def _count_known(cells: list[str], wanted: set[str]) -> int:
    return len(wanted.intersection(map(heading_key, cells)))


def _find_header(raw_rows: Iterator[Row], wanted: set[str]) -> Sheet:
    rows: Iterator[Row] = (row for row in map(_tidy, raw_rows) if row.cells)
    top: list[Row] = []
    try:
        top.extend(islice(rows, MAX_ROWS_ABOVE_HEADER + 1))
    except PathalError as error:
        # The wrong separator breaks quoting too, so this matters only if the table is chosen.
        rows = _raising(error)
    if not top:
        return Sheet([], rows)
    start = max(range(len(top)), key=lambda at: _count_known(top[at].cells, wanted))
    header = top[start].cells
    body = (
        Row(number, cells + [""] * (len(header) - len(cells)))
        for number, cells in chain(top[start + 1 :], rows)
        if cells != header
    )
    return Sheet(header, body)


def _raising(error: PathalError) -> Iterator[Row]:
    yield from ()
    raise error


def _tidy(row: Row) -> Row:
    cells = [_tidy_cell(cell) for cell in row.cells]
    while cells and not cells[-1]:
        cells.pop()
    return Row(row.number, cells)


def _tidy_cell(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE)).replace("\xa0", " ")
    cell = cell.strip()
    if cell.startswith(("'=", "'+", "'-", "'@")):  # Exports mark text that looks like a formula.
        return cell[1:]
    # ="007" is how exporters keep a spreadsheet from dropping the zeros.
    formula = _TEXT_FORMULA.fullmatch(cell) if cell.startswith("=") else None
    return formula[1] if formula else cell


def _read_sheets(path: Path, sheet: str | None) -> dict[str, Iterator[Row]]:
    from pathal.sources.manifests.workbooks import read_workbook

    return {name: map(Row._make, rows) for name, rows in read_workbook(path, sheet).items()}


def _split_text(path: Path, encoding: str | None) -> dict[str, Iterator[Row]]:
    if path.suffix.casefold() in {".xls", ".xlsb", ".ods", ".numbers"}:
        raise PathalError(f"{path.suffix} files are not read. Save {path.name} as xlsx or CSV.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise PathalError(f"{path.name} is over {MAX_TEXT_BYTES >> 30} GiB. Split it.")
    allowed = [encoding] if encoding else ENCODINGS
    matches = charset_normalizer.from_path(path, cp_isolation=allowed, threshold=math.inf)
    # Whatever is valid Unicode is Unicode: by looks alone, Âµ can beat µ.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise PathalError(
            f"{path.name} is not text in {' or '.join(allowed)}. "
            "Save it as xlsx or as CSV UTF-8, or name its encoding in the options.",
            hint="That is --encoding.",
        )
    data = match.output()
    return {separator: _split(data, separator, path.name) for separator in SEPARATORS}


def _split(data: bytes, separator: str, name: str) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
    number = 0
    try:
        # Unless it is strict, the reader lets one open quotation mark swallow every later row.
        records = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        for number, cells in enumerate(records, 1):
            yield Row(number, cells)
    except csv.Error as error:
        raise PathalError(
            f"Row {number + 1} of {name} has a stray quotation mark ({error}). "
            "Remove it, or save the file again from a spreadsheet."
        ) from error
