"""Rows as CSV, xlsx or JSON, with no cell that a spreadsheet would run."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Literal, NamedTuple

from pydantic import BaseModel

from pathal.core.errors import PathalError

Format = Literal["csv", "xlsx", "json"]
MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}
TOO_LONG = "Too long for a cell. Export as CSV or JSON."

# Where Excel expects semicolons, it also starts a cell after one, and after a line break.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+@-])""")


class Rows(NamedTuple):
    """A table that is ready to be written. Its name is for the file and the audit log."""

    name: str
    shape: type[BaseModel]
    rows: Iterable[BaseModel]


def format_of(path: Path) -> Format:
    for name in MEDIA_TYPES:
        if path.suffix.lower() == f".{name}":
            return name
    raise PathalError(f"Cannot tell the format of {path.name}. End it in .csv, .xlsx or .json.")


def write_table(
    shape: type[BaseModel], rows: Iterable[BaseModel], file_format: Format, file: IO[bytes]
) -> int:
    """Returns the number of rows."""
    numbers = count()
    counted = (row for row, _ in zip(rows, numbers, strict=False))
    if file_format == "json":
        _write_json(counted, file)
    elif file_format == "csv":
        _write_csv(_cells(shape, counted), file)
    else:
        _write_xlsx(_cells(shape, counted), file)
    return next(numbers)


def _cells(shape: type[BaseModel], rows: Iterable[BaseModel]) -> Iterator[list[object]]:
    yield [
        *(field.alias or name for name, field in shape.model_fields.items()),
        *shape.model_computed_fields,
    ]
    for row in rows:
        yield [
            json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
            for value in row.model_dump(mode="json").values()
        ]


def _write_json(rows: Iterable[BaseModel], file: IO[bytes]) -> None:
    file.write(b"[")
    for index, row in enumerate(rows):
        file.write((b",\n" if index else b"\n") + row.model_dump_json().encode())
    file.write(b"\n]\n")


def _write_csv(rows: Iterable[list[object]], file: IO[bytes]) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    csv.writer(text).writerows(map(_defused, row) for row in rows)
    text.detach()


def _defused(value: object) -> object:
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value


def _write_xlsx(rows: Iterable[list[object]], file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    as_typed = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(file, as_typed) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row_index, row in enumerate(rows):
            if row_index == sheet.xls_rowmax:
                raise PathalError("There are more rows than a sheet holds. Export as CSV or JSON.")
            for column_index, value in enumerate(row):
                # `write` would still make an array formula of "{=...}".
                if isinstance(value, str):
                    fits = len(value) <= sheet.xls_strmax
                    sheet.write_string(row_index, column_index, value if fits else TOO_LONG)
                else:
                    sheet.write(row_index, column_index, value)
