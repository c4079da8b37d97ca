"""Arguments and steps that many commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pathal.platform.database import Session
    from pathal.platform.models.projects import Project

ProjectArgument = Annotated[str, typer.Argument(metavar="PROJECT", help="The project's name.")]


@contextmanager
def transaction() -> Iterator["Session"]:
    from pathal.platform.database import Database

    with Database.open().transaction() as session:
        yield session


@contextmanager
def in_project(name: str) -> Iterator[tuple["Session", "Project"]]:
    from pathal.platform.projects import get_project

    with transaction() as session:
        yield session, get_project(session, name)


def given(**options: object) -> dict[str, object]:
    """The options that the user set, so that defaults stand in one place."""
    return {name: value for name, value in options.items() if value is not None}
