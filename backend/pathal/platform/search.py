"""Searching a list. It is apart from `listing` because FastAPI is slow for a command to load."""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Header
from pydantic import AfterValidator
from sqlalchemy import ColumnElement, SQLColumnExpression, or_

# In a header, because people search for patients and proxies log addresses.
Search = Annotated[
    str | None,
    Header(alias="X-Search", max_length=1000, description="Text to look for, percent-encoded."),
    AfterValidator(lambda text: text and unquote(text).replace("\0", "")),
]


def mentioning(text: str | None, *columns: SQLColumnExpression[Any]) -> list[ColumnElement[bool]]:
    """A condition that one of the columns holds the text, if any was given."""
    if not text:
        return []
    return [or_(*(column.icontains(text, autoescape=True) for column in columns))]
