"""Arguments and steps that many commands share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathal.core.errors import PathalError
from pathal.core.schemas import MAX_ID

if TYPE_CHECKING:
    from pathal.platform.database import Session
    from pathal.platform.models.projects import Project

ProjectArgument = Annotated[str, typer.Argument(metavar="PROJECT", help="The project's name.")]
QuestionOption = Annotated[str | None, typer.Option(help="A question's key. The first if unset.")]
RoundOption = Annotated[
    int | None,
    typer.Option("--round", min=1, max=MAX_ID, help="The last that has a model, if unset."),
]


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


def full_path(path: Path | None) -> str | None:
    """For a job, whose worker may run in another folder."""
    return str(path.absolute()) if path else None


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    read = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in read:
            raise PathalError(f"This would overwrite {path}, which is an input. Name another file.")
