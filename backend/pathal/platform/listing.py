"""A listing is a query and the shape of its rows. Lists, downloads and exports all read one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel
from sqlalchemy import (
    JSON,
    ColumnElement,
    Integer,
    Select,
    SQLColumnExpression,
    func,
    literal_column,
    select,
)

from pathal.core.errors import PathalError
from pathal.core.schemas import Page
from pathal.platform.columns import Document
from pathal.platform.database import Session

Row = TypeVar("Row", bound=BaseModel, covariant=True)


@dataclass(frozen=True)
class Listing(Generic[Row]):
    """Look names up by outer joins, which a count then leaves out."""

    name: str
    row: type[Row]
    query: Select[*tuple[Any, ...]]
    # The same rows with less joined to them, where the database would not leave that out.
    counted: Select[*tuple[Any, ...]] | None = None

    def page(self, session: Session, offset: int, limit: int) -> Page[Row]:
        found = session.execute(self.query.offset(offset).limit(limit))
        items = [self.row.model_validate(dict(row)) for row in found.mappings()]
        return Page(items=items, total=self.count(session))

    def sorted_by(self, field: str) -> Self:
        """A leading minus reverses the order. Only what a row shows can be sorted by."""
        shown = {each.alias or name for name, each in self.row.model_fields.items()}
        columns = {
            name: column
            for name, column in self.query.selected_columns.items()
            if name in shown and not isinstance(column.type, Document | JSON)
        }
        if (first := columns.get(field.removeprefix("-"))) is None:
            raise PathalError(f"This list can be sorted by {', '.join(columns)}.")
        order = (first.desc() if field.startswith("-") else first.asc()).nulls_last()
        # The others break ties, so that no row is on two pages.
        others = [columns[name] for name in sorted(columns, key=lambda name: name != "file")]
        return replace(self, query=self.query.order_by(None).order_by(order, *others))

    def count(self, session: Session) -> int:
        query = self.query if self.counted is None else self.counted
        rows = query.with_only_columns(literal_column("1", Integer), maintain_column_froms=True)
        if session.on_sqlite:  # It would merge the two queries, and then keep the joins.
            rows = rows.offset(0)
        return session.scalars(
            select(func.count()).select_from(rows.order_by(None).subquery())
        ).one()

    def rows(self, session: Session) -> Iterator[Row]:
        for row in session.execute(self.query.execution_options(yield_per=2000)).mappings():
            yield self.row.model_validate(dict(row))


def matching(*filters: tuple[SQLColumnExpression[Any], object]) -> list[ColumnElement[bool]]:
    """A condition for each column whose wanted value was given."""
    return [column == wanted for column, wanted in filters if wanted is not None]
