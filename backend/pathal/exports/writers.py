"""Rows as CSV, xlsx or JSON, with no cell that a spreadsheet would run."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from typing import IO, Literal

from pydantic import BaseModel

Format = Literal["csv", "xlsx", "json"]
MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_table(
    shape: type[BaseModel], rows: Iterable[BaseModel], file_format: Format, file: IO[bytes]
) -> None:
    if file_format == "json":
        _write_json(rows, file)
    elif file_format == "csv":
        _write_csv(_cells(shape, rows), file)
    else:
        _write_xlsx(_cells(shape, rows), file)


def _cells(shape: type[BaseModel], rows: Iterable[BaseModel]) -> Iterator[list[object]]:
    yield [*shape.model_fields, *shape.model_computed_fields]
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
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _write_xlsx(rows: Iterable[list[object]], file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    as_typed = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(file, as_typed) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row_index, row in enumerate(rows):
            for column_index, value in enumerate(row):
                # `write` would still make an array formula of "{=...}".
                write = sheet.write_string if isinstance(value, str) else sheet.write
                write(row_index, column_index, value)
