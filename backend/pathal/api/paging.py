"""Every list is paged, or downloaded whole, in the same way."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query, Request, Response
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from pathal.api.access import CurrentUser, Db
from pathal.core.errors import PathalError
from pathal.core.schemas import MAX_ID, Line, Page
from pathal.platform.database import Session
from pathal.platform.listing import Listing
from pathal.platform.models.accounts import User
from pathal.platform.models.projects import Project
from pathal.reports.exports import export_rows
from pathal.reports.writers import MEDIA_TYPES, Format, Rows

MAX_PAGE_SIZE = 10_000

_Item = TypeVar("_Item")
Download = Annotated[Format | None, Query(description="Send every row, as a file.")]


@dataclass(frozen=True)
class _Window:
    offset: Annotated[int, Query(ge=0, le=MAX_ID)] = 0
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = 100

    def of(self, items: Sequence[_Item]) -> Page[_Item]:
        return Page(items=list(items[self.offset : self.offset + self.limit]), total=len(items))


Window = Annotated[_Window, Depends()]


@dataclass(frozen=True)
class _Lister:
    request: Request
    session: Db
    user: CurrentUser
    window: Window
    download: Download = None
    sort: Annotated[
        Line | None, Query(description="A row's field; with `-` before it, descending.")
    ] = None

    def __post_init__(self) -> None:
        """A misspelt filter must not pass for one that every row meets."""
        known = set(_query_parameters(self.request.scope["route"].dependant))
        if unknown := self.request.query_params.keys() - known:
            raise PathalError(
                f"This list has no parameter '{min(unknown)}'. It has {', '.join(sorted(known))}."
            )

    def answer(self, table: Listing[BaseModel], project: Project | None) -> Response:
        """Rows go out in the table's own shape. A route's `response_model` only describes them."""
        table = table.sorted_by(self.sort) if self.sort else table
        if self.download is None:
            page = table.page(self.session, self.window.offset, self.window.limit)
            return Response(page.model_dump_json(), media_type=MEDIA_TYPES["json"])
        rows = Rows(table.name, table.row, table.rows(self.session))
        return table_file(self.session, self.user, project, rows, self.download)


Lister = Annotated[_Lister, Depends()]


def _query_parameters(dependant: Dependant) -> Iterator[str]:
    yield from (parameter.alias for parameter in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _query_parameters(inner)


def table_file(
    session: Session, user: User, project: Project | None, table: Rows, file_format: Format
) -> Response:
    content = io.BytesIO()
    export_rows(session, user, project, table, file_format, content)
    return attachment(content.getvalue(), f"{table.name}.{file_format}", MEDIA_TYPES[file_format])


def sends(*media_types: str) -> dict[str, Any]:
    """Describes a route that answers with a file."""
    content: dict[str, object] = {media_type: {} for media_type in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


def attachment(content: bytes | str, file_name: str, media_type: str) -> Response:
    """`file_name` goes into a header, so it must not be a user's text."""
    disposition = f'attachment; filename="{file_name}"'
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})
