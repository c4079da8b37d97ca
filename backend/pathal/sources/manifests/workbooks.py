"""An xlsx workbook's sheets as rows of text, showing what the spreadsheet shows."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import ReadOnlyCell
from openpyxl.worksheet.worksheet import Worksheet

from pathal.core.errors import PathalError

MAX_UNPACKED_BYTES = 256 * 2**20

NumberedRows = Iterator[tuple[int, list[str]]]


def read_workbook(path: Path, sheet: str | None) -> dict[str, NumberedRows]:
    """Return the named sheet, or else every visible one, by title."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise PathalError(
                f"{path.name} unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB. Save it as CSV."
            )
        # openpyxl warns of styles and drop-down lists that it would not write back.
        with warnings.catch_warnings(action="ignore"):
            return _read_sheets(path, sheet)
    except (zipfile.BadZipFile, KeyError, SyntaxError, TypeError, ValueError) as error:
        raise PathalError(
            f"{path.name} is damaged, has a password, or is not an xlsx workbook. "
            "Save it again as xlsx or CSV."
        ) from error


def _read_sheets(path: Path, title: str | None) -> dict[str, NumberedRows]:
    """Loaded whole, a sheet makes a cell for every position up to the last formatted one.

    Streamed, it does not say which cells are merged. So it is read in both ways.
    """
    load = partial(openpyxl.load_workbook, path, data_only=True, keep_links=False)
    sheets = load().worksheets
    if title is None:
        chosen = [each for each in sheets if each.sheet_state == "visible"]
    elif not (chosen := [each for each in sheets if each.title.casefold() == title.casefold()]):
        titles = ", ".join(each.title for each in sheets)
        raise PathalError(f"{path.name} has no sheet '{title}'. Its sheets are: {titles}.")
    with closing(load(read_only=True)) as streamed:
        return {each.title: _rows(each, _texts(streamed[each.title])) for each in chosen}


def _texts(sheet: Any) -> dict[int, dict[int, str]]:
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    sheet.reset_dimensions()  # Or every row would be filled up to the widest.
    for cell in chain.from_iterable(sheet.iter_rows()):
        if cell.value is not None:
            texts[cell.row][cell.column] = _text(cell)
    return texts


def _rows(sheet: Worksheet, texts: dict[int, dict[int, str]]) -> NumberedRows:
    # A patient written once beside several slides belongs to each of them.
    for merged in sheet.merged_cells.ranges:
        if text := texts[merged.min_row].get(merged.min_col):
            for row in range(merged.min_row, merged.max_row + 1):
                texts[row][merged.min_col] = text
    for row, cells in sorted(texts.items()):
        yield row, [cells.get(column, "") for column in range(1, max(cells, default=0) + 1)]


def _text(cell: ReadOnlyCell) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0:
        # The format 00000 shows the number 42 as the identifier 00042.
        zeros = re.fullmatch("0+", cell.number_format or "")
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return str(value)
