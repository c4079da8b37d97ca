"""Arguments and steps that many commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pathal.platform.database import Session

ProjectArgument = Annotated[str, typer.Argument(metavar="PROJECT", help="The project's name.")]


@contextmanager
def transaction() -> Iterator["Session"]:
    from pathal.platform.database import Database

    with Database.open().transaction() as session:
        yield session


def given(**options: object) -> dict[str, object]:
    """The options that the user set, so that defaults stand in one place."""
    return {name: value for name, value in options.items() if value is not None}
